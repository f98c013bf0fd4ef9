"""Includes that look unused, and includes that really are.

Each case is a folder. Its `use.cc` includes `api.h` and defines `int run()`, and `api.h` includes `dep.h`.
OTHER is the configuration that `fix` is not shown.
"""

from tests.fixes.projects import BULK, header, source

DEP = '#include "dep.h"'


def case(dep, api="", use="int run() { return 1; }", *, include=DEP, **more):
    files = {
        "dep.h": header(dep),
        "api.h": header(include, "", "struct Api {};", api),
        "use.cc": source('#include "api.h"', "", 'static_assert(sizeof(Api) == 1, "");', use),
    }
    return files | {name.replace("_h", ".h").replace("_cc", ".cc"): text for name, text in more.items()}


def other(code, otherwise=""):
    return f"\n#ifdef OTHER\n{code}\n#else\n{otherwise}\n#endif\n"


def run(expression):
    return f"int run() {{ return {expression}; }}"


def run_other(code):
    return f"int run() {{{other(code, 'return 0;')}}}"


def sorted_first(dep, early):
    """use.cc must get dep.h, whose name sorts above a header that was read before it."""
    use = source('#include "early.h"', '#include "top.h"', run("width + early + sizeof(Top)"))
    top = header('#include "api.h"', "struct Top : Api {};")
    idle = source('#include "api.h"', "int size(Api) { return 1; }")
    return case(dep, early_h=header(early), top_h=top, idle_cc=idle) | {"use.cc": use}


COUNTER = "extern int counter;"
DEFINES_COUNTER = "int counter;\n"
RESOURCE = f"{COUNTER} struct Resource {{ ~Resource() {{ ++counter; }} int id = 4; }};"
MAKER = source(DEP, "int counter;", "Resource* make() { return new Resource; }")
ADD = f"{COUNTER} struct Adder {{ Adder(int n) {{ counter += n; }} }};"

# Without dep.h these compile, here or in OTHER, to another program, or they break OTHER.
SILENT = {
    "overload": case("inline int f(int) { return 1; }", "inline int f(long) { return 2; }", run("f(1)")),
    "overload_in_other": case(
        "inline int f(int) { return 1; }", "inline int f(long) { return 2; }", run_other("return f(1);")
    ),
    "overload_in_unused_inline": case(
        "inline int f(int) { return 1; }",
        "inline int f(long) { return 2; } inline int g() { return f(1); }",
        run_other("return g();"),
    ),
    "overload_found_by_a_template": case(
        '#include "base.h"\ninline int f(Tag, int) { return 1; }',
        use=run_other("return call(Tag());"),
        include=f'#include "base.h"\n{DEP}',
        base_h=header(
            "struct Tag {}; inline int f(Tag, long) { return 2; }",
            "template <class T> int call(T t) { return f(t, 1); }",
        ),
    ),
    "specialisation": case(
        '#include "base.h"\ntemplate <> struct Size<int> { enum { value = 4 }; };',
        use=run_other("return size<int>();"),
        include=f'#include "base.h"\n{DEP}',
        base_h=header(
            "template <class T> struct Size { enum { value = 1 }; };",
            "template <class T> int size() { return Size<T>::value; }",
        ),
    ),
    "operator": case(
        '#include "base.h"\ninline int operator+(Num, int) { return 7; }',
        "inline Num one() { return Num(); }",
        run_other("return one() + 1;"),
        include=f'#include "base.h"\n{DEP}',
        base_h=header("struct Num { operator int() const { return 1; } };"),
    ),
    "literal": case(
        'struct Km { int m; }; inline Km operator""_km(unsigned long long n) { return {int(n) * 1000}; }',
        use=run_other("return (2_km).m;"),
    ),
    "registration": case(f"{ADD} static Adder adder(3);", COUNTER, DEFINES_COUNTER + run("counter")),
    "registration_in_other": case(
        ADD + other("static Adder a(3);"), COUNTER, DEFINES_COUNTER + run("counter")
    ),
    "registration_that_looks_like_a_function": case(
        ADD + other("const int three = 3; namespace { Adder adder(three); }"),
        COUNTER,
        DEFINES_COUNTER + run("counter"),
    ),
    "registration_by_a_template_call": case(
        f"{COUNTER} template <int n> int add() {{ return counter += n; }}" + other("const int a = add<3>();"),
        COUNTER,
        DEFINES_COUNTER + run("counter"),
    ),
    "registration_macro_that_is_empty_here": case(
        ADD + other("#define ENROL(n) static Adder adder(n);", "#define ENROL(n)") + "ENROL(3)",
        COUNTER,
        DEFINES_COUNTER + run("counter"),
    ),
    "registration_macro_in_other": case(
        f"{ADD}\n#define ENLIST(n) static Adder adder(n);" + other("ENLIST(3)"),
        COUNTER,
        DEFINES_COUNTER + run("counter"),
    ),
    "constructor_attribute": case(
        COUNTER + other("__attribute__((constructor)) static void start() { counter = 5; }"),
        COUNTER,
        DEFINES_COUNTER + run("counter"),
    ),
    "definition": case(
        "int defined_here() { return 6; }",
        caller_cc=source("int defined_here();", "int call_it() { return defined_here(); }"),
    ),
    "inline_member_elsewhere": case(
        '#include "base.h"\ninline int Box::get() const { return 8; }',
        "inline Box box() { return Box(); }",
        run_other("return box().get();"),
        include=f'#include "base.h"\n{DEP}',
        base_h=header("struct Box { int get() const; };"),
    ),
    "pack": case("#pragma pack(1)", "struct S { char c; int i; };", run("sizeof(S)")),
    "pack_in_other": case(other("#pragma pack(1)"), "struct S { char c; int i; };", run("sizeof(S)")),
    "delete": case(
        RESOURCE,
        "extern int counter; Resource* make(); inline void drop(Resource* r) { delete r; }",
        run_other("drop(make()); return counter;"),
        maker_cc=MAKER,
    ),
    "delete_in_other": case(
        RESOURCE,
        "extern int counter; Resource* make();",
        run_other("auto* r = make(); delete r; return counter;"),
        maker_cc=MAKER,
    ),
    "member_in_other": case(RESOURCE, "Resource* make();", run_other("return make()->id;"), maker_cc=MAKER),
    "upcast": case(
        '#include "base.h"\nstruct Pad { int pad = 1; }; struct Leaf : Pad, Base {};',
        "Leaf* leaf(); inline int id(Leaf* p) { return ((Base*)p)->id; }",
        run_other("return id(leaf());"),
        include=f'#include "base.h"\n{DEP}',
        base_h=header("struct Base { int id = 9; };"),
        maker_cc=source(DEP, "Leaf* leaf() { return new Leaf; }"),
    ),
    "macro": case("#define QUICK 1", use="int run() {\n#if QUICK\nreturn 2;\n#endif\nreturn 1; }"),
    "macro_in_other": case(
        other("#define FAST"), use="int run() {\n#ifdef FAST\nreturn 2;\n#endif\nreturn 1; }"
    ),
    "macro_for_a_later_header": case(
        other("#define DEPTH 5"),
        use=run("depth()"),
        include=f'{DEP}\n#include "later.h"',
        later_h=header("#ifndef DEPTH", "#define DEPTH 1", "#endif", "inline int depth() { return DEPTH; }"),
    ),
    "pasted_macro": case(
        other("#define FEATURE_ZIP 1"),
        "#define HAS(x) FEATURE_##x",
        "int run() {\n#if HAS(ZIP)\nreturn 2;\n#endif\nreturn 1; }",
    ),
    "macro_that_renames_a_member": case(
        other("#define narrow wide"),
        use=run("Pair().narrow"),
        include=f'#include "base.h"\n{DEP}',
        base_h=header("struct Pair { int narrow = 1, wide = 2; };"),
    ),
    "dropped_argument": case(
        "inline int sane() { return 3; }",
        other("#define VERIFY(x) (x)", "#define VERIFY(x) 0"),
        run("VERIFY(sane())"),
    ),
    "macro_body_in_other": case(
        "inline int sink(int n) { return n; }",
        other("#define NOTE(x) sink(x)", "#define NOTE(x) 0"),
        run("NOTE(3)"),
    ),
    "declared_only_in_other": case(
        other("inline int extra() { return 5; }"), use=run_other("return extra();")
    ),
    "included_only_in_other": case(
        other('#include "impl.h"') + "struct Dep {};",
        use=run_other("return extra();"),
        impl_h=header("inline int extra() { return 5; }"),
    ),
    "system_header_only_in_other": case(
        other("#include <sys/utsname.h>") + "struct Dep {};", use=run_other("return sizeof(utsname) > 0;")
    ),
    "second_way_is_conditional": case(
        "inline int both() { return 2; }",
        use=run("both()"),
        include=f'{DEP}\n#ifndef OTHER\n#include "second.h"\n#endif',
        second_h=header(DEP, "inline int second() { return both(); }"),
    ),
    "source_only_in_other": case(
        "inline int helper() { return 2; }",
        extra_other_cc=source('#include "api.h"', "int extra() { return helper(); }"),
    ),
    "using_directive": case(
        '#include "base.h"\nusing namespace tools;',
        use=run_other("return tool();"),
        include=f'#include "base.h"\n{DEP}',
        base_h=header("namespace tools { inline int tool() { return 3; } }"),
    ),
    "class_is_an_alias_in_other": case(
        other("struct Real {}; typedef Real Handle;", "struct Handle {};"),
        "Handle* handle();",
        maker_cc=source('#include "api.h"', DEP, "Handle* handle() { return new Handle; }"),
    ),
    "inline_namespace": case(
        "namespace lib { inline namespace v2 { struct Thing {}; } }",
        "int take(lib::Thing* thing);",
        run("take(nullptr)"),
        maker_cc=source(DEP, "int take(lib::Thing*) { return 2; }"),
    ),
    "computed_include": case(
        other('#define IMPL "impl.h"', '#define IMPL "none.h"') + "#include IMPL\nstruct Dep {};",
        use=run_other("return extra();"),
        impl_h=header("inline int extra() { return 5; }"),
        none_h=header(),
    ),
    "pasted_function": case(
        "inline int do_fast_now() { return 4; }",
        "#define CALL(x) do_##x##_now()",
        run_other("return CALL(fast);"),
    ),
    "pasted_from_two_arguments": case(
        "inline int slow_path() { return 4; }",
        "#define JOIN(a, b) a##b",
        run_other("return JOIN(slow, _path)();"),
    ),
    "member_through_an_operator": case(
        RESOURCE,
        "Resource* make(); struct Holder { Resource* operator->() { return make(); } };",
        run_other("return Holder()->id;"),
        maker_cc=MAKER,
    ),
    "member_through_a_trailing_return_type": case(
        RESOURCE,
        "struct Resource; auto make() -> Resource*;",
        run_other("return make()->id;"),
        maker_cc=MAKER,
    ),
    "member_through_a_template_argument": case(
        RESOURCE,
        "template <class A, class B> struct Two { A a; B b; }; Resource* make();"
        "inline Two<Resource*, int> two() { return {make(), 0}; }",
        run_other("return two().a->id;"),
        maker_cc=MAKER,
    ),
    "member_through_two_aliases": case(
        RESOURCE,
        "typedef Resource* Raw; typedef Raw Owned; Owned make();",
        run_other("return make()->id;"),
        maker_cc=MAKER,
    ),
    "operator_that_returns_its_own_class": case(
        '#include "base.h"\nstruct Sum { operator int() { return 7; } };'
        "inline Sum operator+(Qty, int) { return {}; }",
        "inline Qty qty() { return Qty(); }",
        run_other("return qty() + 1;"),
        include=f'#include "base.h"\n{DEP}',
        base_h=header("struct Qty { operator int() const { return 1; } };"),
    ),
    "specialisation_with_its_own_base": case(
        '#include "base.h"\nstruct Four { enum { value = 4 }; }; template <> struct Width<int> : Four {};',
        use=run_other("return Width<int>::value;"),
        include=f'#include "base.h"\n{DEP}',
        base_h=header("template <class T> struct Width { enum { value = 1 }; };"),
    ),
    "setting_of_a_library_only_in_other": case(
        "#define LIB_LEVEL 5", use=other('#include "vendor/lib.h"') + run_other("return lib_level();")
    )
    | {
        "vendor/lib.h": header('#include "levels.h"'),
        "vendor/levels.h": header(
            "#ifndef LIB_LEVEL",
            "#define LIB_LEVEL 1",
            "#endif",
            "inline int lib_level() { return LIB_LEVEL; }",
        ),
    },
    "member_of_a_class_behind_a_macro": case(
        RESOURCE,
        "Resource* make();\n#define CURRENT make()",
        run_other("return CURRENT->id;"),
        maker_cc=MAKER,
    ),
    "delete_behind_a_macro": case(
        "extern int freed; struct Item { ~Item() { ++freed; } };",
        "Item* item(); int count_freed();\n#define DISPOSE(p) delete p",
        run_other("DISPOSE(item()); return count_freed();"),
        maker_cc=source(
            DEP, "int freed; int count_freed() { return freed; } Item* item() { return new Item; }"
        ),
    ),
    "template_that_only_other_instantiates": case(
        "extern int ended; struct Job { ~Job() { ++ended; } };",
        "Job* job(); int count_ended(); template <class T> void end(T* p) { delete p; }",
        run_other("end(job()); return count_ended();"),
        maker_cc=source(DEP, "int ended; int count_ended() { return ended; } Job* job() { return new Job; }"),
    ),
    "branch_that_a_constant_chooses": case(
        "extern int closed; struct Port { ~Port() { ++closed; } };",
        other("const bool kOther = true;", "const bool kOther = false;")
        + "Port* port(); int count_closed(); template <class T> void shut(T* p) { delete p; }",
        "int run() { if constexpr (kOther) shut(port()); return count_closed(); }",
        maker_cc=source(
            DEP, "int closed; int count_closed() { return closed; } Port* port() { return new Port; }"
        ),
    ),
    "macro_that_calls_only_in_other": case(
        "extern int gone; struct Conn { ~Conn() { ++gone; } };",
        "Conn* conn(); int count_gone();"
        + other("#define RELEASE(p) delete p", "#define RELEASE(p) (void)p"),
        "int run() { Conn* c = conn(); RELEASE(c); return count_gone(); }",
        maker_cc=source(DEP, "int gone; int count_gone() { return gone; } Conn* conn() { return new Conn; }"),
    ),
    "macro_that_reads_a_member_only_in_other": case(
        RESOURCE,
        "Resource* make();" + other("#define KEY(p) p->id", "#define KEY(p) !p"),
        "int run() { auto* r = make(); return KEY(r); }",
        maker_cc=MAKER,
    ),
    "alias_that_is_another_class_in_other": case(
        "struct Wide { int bits = 9; };",
        "struct Slim { int bits = 1; };" + other("typedef Wide Chosen;", "typedef Slim Chosen;"),
        run("Chosen().bits"),
    ),
    "pointer_that_is_another_class_in_other": case(
        "struct Fat { int mass = 9; };",
        "struct Thin { int mass = 1; };" + other("Fat* pick();", "Thin* pick();"),
        run("pick()->mass"),
        maker_cc=source(
            '#include "api.h"',
            DEP,
            other("Fat* pick() { return new Fat; }", "Thin* pick() { return new Thin; }"),
        ),
    ),
    "typeid": case("#include <typeinfo>\nstruct Dep {};", use=run_other("return *typeid(int).name();")),
    "placement_new": case("#include <new>\nstruct Dep {};", use=run_other("int n; return *new (&n) int(3);")),
    "loop_over_braces": case(
        "#include <initializer_list>\nstruct Dep {};",
        use=run_other("for (int n : {3, 4}) return n; return 0;"),
    ),
    "sorted_above_its_setting": sorted_first(
        "#ifndef WIDTH\n#define WIDTH 1\n#endif\nconst int width = WIDTH;",
        other("#define WIDTH 5") + "const int early = 0;",
    ),
    "sorted_above_a_header_that_it_steers": sorted_first(
        other("#undef HEIGHT\n#define HEIGHT 5") + "const int width = 0;",
        "#ifndef HEIGHT\n#define HEIGHT 1\n#endif\nconst int early = HEIGHT;",
    ),
    "comment_that_runs_on": case(
        "inline int late() { return 2; }", user_cc=source('#include "api.h"', "Api third_user;")
    )
    | {"use.cc": source('#include "api.h" /* One,', "two. */", "Api own;", run_other("return late();"))},
    "third_party_source_only_in_other": case("inline int aid() { return 2; }")
    | {"vendor/glue_other.cc": source('#include "../api.h"', "int glue() { return aid(); }")},
}

UNUSED = "struct Unused {};"
STRING, SIGNAL = "#include <string.h>", "#include <signal.h>"
# Each of these keeps the line that is named.
KEPT = {
    "pragma": (case(UNUSED, include=f"{DEP}  // IWYU pragma: keep"), DEP),
    "nolint": (case(UNUSED, include=f"{DEP}  // NOLINT(misc-include-cleaner)"), DEP),
    "nolint_above": (case(UNUSED, include=f"// NOLINTNEXTLINE\n{DEP}"), DEP),
    "exports": (
        case(UNUSED, include=f"// IWYU pragma: begin_exports\n{DEP}\n// IWYU pragma: end_exports"),
        DEP,
    ),
    "always_keep": (case(f"// IWYU pragma: always_keep\n{UNUSED}"), DEP),
    "conditional": (case(UNUSED, include=f"#ifndef OTHER\n{DEP}\n#endif"), DEP),
    "textual": (case(UNUSED, include='#include "list.def"') | {"list.def": BULK}, "list.def"),
    "generated": (case(f"// Generated by a tool. DO NOT EDIT.\n{UNUSED}"), DEP),
    "checks": (case('static_assert(sizeof(int) == 4, "");'), DEP),
    "other_platforms_c_library": (
        case(
            UNUSED,
            "#ifdef __APPLE__\ninline void copy(char* s) { strlcpy(s, s, 1); }\n#endif",
            include=STRING,
        ),
        STRING,
    ),
    "switch": (case("#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif"), DEP),
    "other_platforms_signal": (case(UNUSED, "#ifdef SIGINFO\nint info();\n#endif", include=SIGNAL), SIGNAL),
    "steered": (case(other("#ifdef WIDE\nstruct W {};\n#endif"), include=f"#define WIDE\n{DEP}"), DEP),
}

TEXTURE = "namespace gfx { namespace gl { class Texture { public: int id = 2; }; } }"
# In each of these, api.h loses dep.h, and the file that is named gets the line that is named.
FIXED = {
    "unused": (case(UNUSED), None, None),
    "constants": (
        case('enum Mode { ON }; static const Mode kMode = ON; const char* const kName = "";'),
        None,
        None,
    ),
    "line_numbers": (case(UNUSED, "inline int line() { return __LINE__; }", run("line() > 0")), None, None),
    "unrelated_condition": (
        case(UNUSED, f"inline int f() {{{other('return 1;', 'return 2;')}}}"),
        None,
        None,
    ),
    "moved": (
        case(
            "inline int f() { return 2; }", user_cc=source('#include "api.h"', "int g(Api) { return f(); }")
        ),
        "user.cc",
        DEP,
    ),
    "moved_into_a_condition": (
        case(
            "inline int f() { return 2; }",
            user_cc=source(other('#include "api.h"\nint g() { return f(); }'), "int line = __LINE__;"),
        ),
        "user.cc",
        DEP,
    ),
    "declared": (
        case(TEXTURE, "struct Scene { gfx::gl::Texture* get() { return it; } gfx::gl::Texture* it; };"),
        "api.h",
        "namespace gfx {\nnamespace gl {\nclass Texture;\n}\n}\n",
    ),
    "declared_although_exported": (
        case(
            '#include "export.h"\nclass SHARED Font {};',
            "void write(const Font& font);",
            export_h=header("#define SHARED"),
        ),
        "api.h",
        "class Font;",
    ),
    "declared_for_skipped_code_that_only_passes_it": (
        case(
            "struct Root { int depth; }; struct Twig : Root {};",
            "struct Tree { void graft(Twig*, int); int depth; };",
            run_other("return Tree().depth;"),
        ),
        "use.cc",
        '#include "api.h"\n\nstatic_assert',
    ),
    "declared_once_for_all_users": (
        case(TEXTURE, "void draw(gfx::gl::Texture* it);", "void use(gfx::gl::Texture*) {}\n" + run("1")),
        "use.cc",
        '#include "api.h"\n\nstatic_assert',
    ),
    "declared_for_a_user_that_names_no_class": (
        case(
            TEXTURE,
            "struct Scene { gfx::gl::Texture* it; };",
            user_cc=source('#include "api.h"', "int g(Scene s) { return s.it->id; }"),
        ),
        "user.cc",
        DEP,
    ),
    "taught_by_the_compiler": (
        case(
            "struct Cell { int id; };",
            "struct Grid { Cell* cells; };",
            user_cc=source('#include "api.h"', "void skip(Grid& grid) { grid.cells++; }"),
        ),
        "user.cc",
        DEP,
    ),
    "umbrella": (
        case(
            '#include "part.h"\n#include "rest.h"',
            "inline int f() { return part(); }",
            part_h=header("inline int part() { return 3; }"),
            rest_h=header(UNUSED),
        ),
        "api.h",
        '#include "part.h"',
    ),
    "private_part": (
        case(
            '#include "public.h"\n#include "rest.h"',
            "inline int f() { return part(); }",
            public_h=header('#include "part.h"'),
            part_h=header('// IWYU pragma: private, include "public.h"', "inline int part() { return 3; }"),
            rest_h=header(UNUSED),
        ),
        "api.h",
        '#include "public.h"',
    ),
    "only_together": (
        case(UNUSED) | {"use.cc": source('#include "api.h"', DEP, run("sizeof(Api)"))},
        None,
        None,
    ),
}
