"""Which header the C and C++ standards name for each common name.

A library's own files cannot tell this: libstdc++ lets `<mutex>` supply `std::unique_ptr`, and others do not.
A name may have several homes. The first one listed is the one to add.
"""

from collections import defaultdict
from collections.abc import Mapping

_SIZES = ("8", "16", "32", "64", "PTR", "MAX")
_C = {
    "stddef": "size_t ptrdiff_t nullptr_t max_align_t offsetof NULL",
    "assert": "assert",
    "ctype": "isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper "
    "isxdigit tolower toupper",
    "errno": "errno EDOM ERANGE EILSEQ EINVAL ENOENT ENOMEM EINTR EAGAIN EEXIST EACCES EIO",
    "fenv": "fesetround fegetround feclearexcept fetestexcept",
    "float": "FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON DBL_DIG",
    "limits": "CHAR_BIT CHAR_MAX CHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX INT_MIN UINT_MAX "
    "LONG_MAX LONG_MIN ULONG_MAX LLONG_MAX LLONG_MIN ULLONG_MAX",
    "locale": "setlocale localeconv LC_ALL LC_NUMERIC",
    "setjmp": "setjmp longjmp jmp_buf",
    "signal": "signal raise sig_atomic_t SIGINT SIGTERM SIGABRT SIGSEGV SIG_DFL SIG_IGN",
    "stdarg": "va_list va_start va_end va_arg va_copy",
    "stdint": " ".join(
        f"int{n.lower()}_t uint{n.lower()}_t INT{n}_MAX INT{n}_MIN UINT{n}_MAX INT{n}_C UINT{n}_C SIZE_MAX"
        for n in _SIZES
    ),
    "inttypes": " ".join(
        f"int{n.lower()}_t uint{n.lower()}_t PRId{n} PRIi{n} PRIu{n} PRIx{n} PRIX{n}" for n in _SIZES
    ),
    "stdio": "FILE EOF stdin stdout stderr printf fprintf sprintf snprintf vprintf vfprintf vsprintf "
    "vsnprintf scanf fscanf sscanf fopen freopen fclose fflush fread fwrite fgets fputs fgetc fputc getc "
    "putc getchar putchar puts fseek ftell rewind feof ferror perror rename tmpfile setvbuf size_t NULL",
    "stdlib": "malloc calloc realloc free aligned_alloc abort exit _Exit atexit getenv system atoi atol "
    "atoll atof strtol strtoll strtoul strtoull strtod strtof qsort bsearch rand srand abs labs llabs "
    "EXIT_SUCCESS EXIT_FAILURE RAND_MAX size_t NULL",
    "math": "sqrt cbrt pow exp exp2 log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh floor "
    "ceil round lround trunc fabs fmod fmin fmax hypot ldexp frexp modf isnan isinf isfinite signbit "
    "copysign sqrtf powf fabsf floorf ceilf sinf cosf NAN INFINITY HUGE_VAL abs",
    "string": "memcpy memmove memset memcmp memchr strlen strcpy strncpy strcat strncat strcmp strncmp "
    "strchr strrchr strstr strspn strcspn strpbrk strtok strerror size_t NULL",
    "time": "time_t clock_t time clock difftime mktime strftime gmtime localtime CLOCKS_PER_SEC size_t NULL",
    "wchar": "wcslen wcscmp wcscpy wprintf swprintf mbstate_t wint_t",
    "wctype": "iswalpha iswspace towlower towupper",
}
_CXX = {
    "algorithm": "min max minmax clamp min_element max_element sort stable_sort partial_sort nth_element "
    "is_sorted find find_if find_if_not count count_if copy copy_n copy_if copy_backward fill fill_n "
    "transform generate remove_if replace replace_if reverse rotate shuffle unique equal mismatch search "
    "lower_bound upper_bound equal_range binary_search merge includes set_union set_intersection "
    "set_difference partition stable_partition all_of any_of none_of for_each make_heap push_heap pop_heap "
    "lexicographical_compare next_permutation",
    "any": "any any_cast",
    "array": "array to_array",
    "atomic": "atomic atomic_flag atomic_bool atomic_int atomic_thread_fence memory_order "
    "memory_order_relaxed memory_order_acquire memory_order_release memory_order_acq_rel "
    "memory_order_seq_cst",
    "bit": "bit_cast popcount countl_zero countr_zero endian",
    "bitset": "bitset",
    "charconv": "from_chars to_chars",
    "chrono": "chrono chrono_literals",
    "complex": "complex",
    "concepts": "same_as derived_from convertible_to integral floating_point invocable",
    "condition_variable": "condition_variable condition_variable_any cv_status",
    "deque": "deque",
    "exception": "exception exception_ptr current_exception rethrow_exception terminate uncaught_exceptions",
    "expected": "expected",
    "filesystem": "filesystem",
    "format": "format format_to vformat formatter",
    "forward_list": "forward_list",
    "fstream": "fstream ifstream ofstream filebuf basic_fstream basic_ifstream basic_ofstream",
    "functional": "function bind placeholders ref cref reference_wrapper invoke mem_fn less greater "
    "equal_to plus",
    "future": "future shared_future promise async packaged_task launch",
    "initializer_list": "initializer_list",
    "iomanip": "setw setfill setprecision put_time quoted",
    "ios": "ios ios_base hex dec oct fixed scientific boolalpha streamsize",
    "ostream": "ostream wostream basic_ostream endl flush",
    "istream": "istream wistream basic_istream iostream",
    "iostream": "cout cerr clog cin wcout wcerr",
    "iterator": "back_inserter inserter advance distance next prev iterator_traits reverse_iterator "
    "istream_iterator ostream_iterator istreambuf_iterator forward_iterator_tag input_iterator_tag",
    "limits": "numeric_limits",
    "list": "list",
    "locale": "locale use_facet",
    "map": "map multimap",
    "memory": "unique_ptr shared_ptr weak_ptr make_unique make_shared enable_shared_from_this allocator "
    "addressof static_pointer_cast dynamic_pointer_cast default_delete",
    "mutex": "mutex recursive_mutex timed_mutex lock_guard unique_lock scoped_lock call_once once_flag",
    "new": "new bad_alloc nothrow launder",
    "numeric": "accumulate iota inner_product partial_sum reduce gcd lcm",
    "optional": "optional nullopt make_optional",
    "queue": "queue priority_queue",
    "random": "mt19937 mt19937_64 minstd_rand default_random_engine random_device uniform_int_distribution "
    "uniform_real_distribution normal_distribution bernoulli_distribution",
    "ranges": "views",
    "regex": "regex wregex smatch cmatch regex_match regex_search regex_replace sregex_iterator",
    "set": "set multiset",
    "shared_mutex": "shared_mutex shared_lock",
    "span": "span",
    "sstream": "stringstream istringstream ostringstream stringbuf basic_stringstream basic_istringstream "
    "basic_ostringstream",
    "stack": "stack",
    "stdexcept": "runtime_error logic_error invalid_argument out_of_range length_error domain_error "
    "overflow_error range_error",
    "streambuf": "streambuf",
    "string": "string wstring u16string u32string basic_string to_string stoi stol stoll stoul stoull stof "
    "stod getline char_traits string_literals",
    "string_view": "string_view wstring_view string_view_literals",
    "system_error": "error_code system_error errc generic_category system_category",
    "thread": "thread jthread this_thread",
    "tuple": "tuple make_tuple tie apply forward_as_tuple",
    "type_traits": "enable_if enable_if_t is_same is_same_v is_base_of is_integral is_convertible decay "
    "decay_t conditional conditional_t remove_reference remove_cv true_type false_type aligned_storage "
    "underlying_type is_standard_layout",
    "typeindex": "type_index",
    "typeinfo": "typeid type_info bad_cast",
    "unordered_map": "unordered_map unordered_multimap",
    "unordered_set": "unordered_set unordered_multiset",
    "utility": "move forward swap pair make_pair exchange declval index_sequence make_index_sequence",
    "valarray": "valarray",
    "variant": "variant visit monostate holds_alternative get_if",
    "vector": "vector",
}
# Headers that cannot be written without the whole of another.
_SUPPLIED_BY = {
    "ios": ("ostream", "istream", "iostream", "sstream", "fstream"),
    "ostream": ("iostream", "sstream", "fstream"),
    "istream": ("iostream", "sstream", "fstream"),
    "streambuf": ("iostream", "sstream", "fstream"),
    "exception": ("stdexcept",),
    "utility": ("map", "unordered_map"),
}
# What `<iosfwd>` declares.
STREAM_CLASSES = frozenset(
    {"ostream", "wostream", "istream", "wistream", "iostream", "streambuf", "fstream", "ifstream", "ofstream"}
    | {"stringstream", "istringstream", "ostringstream"}
)
# Code needs these for an operator, a keyword or a test of features, and names nothing in them.
IMPLICIT_HEADERS = frozenset(
    {"<new>", "<typeinfo>", "<initializer_list>", "<compare>", "<coroutine>", "<version>", "<ciso646>"}
    | {"<iso646.h>", "<stdbool.h>", "<stdalign.h>", "<stdnoreturn.h>", "<tgmath.h>", "<complex.h>"}
)


def _homes(table: Mapping[str, str], *, of_c: bool) -> dict[str, list[str]]:
    homes: dict[str, list[str]] = defaultdict(list)
    for stem, names in table.items():
        stems = (f"{stem}.h", f"c{stem}") if of_c else (stem, *_SUPPLIED_BY.get(stem, ()))
        for name in set(names.split()):
            homes[name] += [f"<{each}>" for each in stems]
    return dict(homes)


# Each C header is listed as `<stdio.h>` and then as `<cstdio>`.
C_HOMES = _homes(_C, of_c=True)
CXX_HOMES = _homes(_CXX, of_c=False)
C_HEADERS = frozenset(each for homes in C_HOMES.values() for each in homes)
CXX_HEADERS = frozenset(f"<{stem}>" for stem in (*_CXX, "iosfwd"))
STANDARD_HEADERS = C_HEADERS | CXX_HEADERS | IMPLICIT_HEADERS
