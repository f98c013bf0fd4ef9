"""Headers that the language or the platform supplies. A project's file of the same name is a coincidence."""

import re

_STEMS = {
    "": """assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign
        stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath
        threads time uchar wchar wctype
        aio alloca byteswap cpio crypt cxxabi dirent dlfcn elf endian err error execinfo fcntl features
        fmtmsg fnmatch fts ftw getopt glob grp iconv ifaddrs langinfo libgen libintl link malloc memory
        mntent monetary mqueue ndbm netdb nl_types paths poll pthread pty pwd regex resolv sched search
        semaphore shadow spawn strings syscall sysexits syslog tar termios ucontext ulimit unistd unwind
        utime utmp utmpx values wait wordexp
        conio crtdbg dbghelp debugapi direct io objbase process psapi share shellapi shlobj shlwapi tchar
        winbase wincrypt windef windows winerror winnt winsock winsock2 ws2tcpip
        arm_acle arm_neon cpuid emmintrin immintrin intrin mmintrin nmmintrin omp pmmintrin smmintrin
        tmmintrin x86intrin xmmintrin""",
    "sys/": """auxv cdefs endian epoll errno event eventfd fcntl file inotify io ioctl ipc mman mount msg
        param personality poll prctl ptrace queue random resource select sem sendfile shm signal signalfd
        socket stat statfs statvfs syscall sysctl sysinfo syslog sysmacros time timeb timerfd times types
        ucontext uio un unistd user utsname vfs wait xattr""",
    "arpa/": "inet nameser",
    "net/": "ethernet if if_arp route",
    "netinet/": "icmp6 if_ether in ip ip6 ip_icmp tcp udp",
}
_NAMES = frozenset(f"{folder}{stem}.h" for folder, stems in _STEMS.items() for stem in stems.split())
_CPP_NAMES = """algorithm any array atomic barrier bit bitset charconv chrono codecvt compare complex concepts
    condition_variable contracts coroutine debugging deque exception execution expected filesystem flat_map
    flat_set format forward_list fstream functional future generator hazard_pointer hive initializer_list
    inplace_vector iomanip ios iosfwd iostream istream iterator latch limits linalg list locale map mdspan
    memory memory_resource meta mutex new numbers numeric optional ostream print queue random ranges ratio rcu
    regex scoped_allocator semaphore set shared_mutex simd source_location span spanstream sstream stack
    stacktrace stdexcept stdfloat stop_token streambuf string string_view strstream syncstream system_error
    text_encoding thread tuple type_traits typeindex typeinfo unordered_map unordered_set utility valarray
    variant vector version
    cassert ccomplex cctype cerrno cfenv cfloat cinttypes ciso646 climits clocale cmath csetjmp csignal
    cstdalign cstdarg cstdbool cstddef cstdint cstdio cstdlib cstring ctgmath ctime cuchar cwchar cwctype"""
# Those known by name. `is_standard` also takes any name that a later C++ library might have.
STANDARD_HEADERS = _NAMES.union(_CPP_NAMES.split())
# The C++ library's headers have no extension.
_CPP_NAME = re.compile(r"(?:experimental/|tr1/|ext/)?[a-z_]+")


def is_standard(name: str) -> bool:
    return name in _NAMES or _CPP_NAME.fullmatch(name) is not None
