"""MSBuild's tracking logs. No Windows tool wrote these; they follow the form of real ones."""

from pathlib import PureWindowsPath

import pytest

from buildimpact.analysis.rebuild.downstream import downstream
from buildimpact.errors import InputError
from tests.support.git import Checkout
from tests.support.tools import answer, write_files

ROOT = r"D:\Work\Shop"
NOISE = [r"C:\Windows\System32\tzres.dll", r"E:\VS\bin\1033\clui.dll", r"C:\Program Files\VC\include\string"]


def up(path, root=ROOT):
    return str(PureWindowsPath(root) / path).upper()


def block(sources, files=(), root=ROOT):
    lines = ["^" + "|".join(up(each, root) for each in sources), *(up(each, root) for each in files)]
    return "".join(line + "\r\n" for line in lines)


def project(name, units, *, configuration="Debug", pch=None, libraries=(), output="exe", root=ROOT):
    """The logs by member name, as text. `units` gives what each source reads."""
    folder = f"{name}/x64/{configuration}"
    objects = {source: f"{folder}/{PureWindowsPath(source).stem}.obj" for source in units}
    image, batch = f"{folder}/{name}.pch", [source for source in units if source != pch]
    read = command = ""
    for source, files in units.items():
        read += block([source], [*NOISE, *files, *[image] * bool(pch)], root)
        use = f'/{"Yc" if source == pch else "Yu"}"pch.h" /Fp"X64\\{configuration}\\{name}.PCH"' * bool(pch)
        flags = f'/c /I{up("Include", root)} {use} /Fo"X64\\{configuration.upper()}\\\\"'
        command += block([source], root=root) + f"{flags} {up(source, root)}\r\n"
    wrote = block([pch], [image, objects[pch]], root) if pch else ""
    tool = "Lib-link" if output == "lib" else "link"
    logs = {
        "CL.read.1.tlog": read,
        "CL.command.1.tlog": command,
        "CL.write.1.tlog": wrote + block(batch, [objects[source] for source in reversed(batch)], root),
        f"{tool}.read.1.tlog": block(objects.values(), libraries, root),
        f"{tool}.write.1.tlog": block(objects.values(), [f"x64/{configuration}/{name}.{output}"], root),
        f"{name}.lastbuildstate": f"PlatformToolSet=v143:\r\n{configuration}|x64|{root}\\|\r\n",
    }
    return {f"{folder}/{name}.tlog/{log}": text for log, text in logs.items()}


def saved(logs):
    return {name: text.encode("utf-16" if ".1.tlog" in name else "cp1252") for name, text in logs.items()}


def appended(*builds):
    """What several builds leave in one folder."""
    logs = {}
    for each in builds:
        logs |= {name: logs.get(name, "") * (".1.tlog" in name) + text for name, text in each.items()}
    return logs


CORE_UNITS = {"Core/Pch.cpp": ["Include/Text.h"], "Core/Cart.cpp": ["Include/Money.h"], "Log.cpp": []}
CORE = project("Core", CORE_UNITS, pch="Core/Pch.cpp", output="lib")
TILL_UNITS = {"Till/Main.cpp": ["Include/Money.h", "Include/Zähler.h"], "Log.cpp": []}
TILL = project("Till", TILL_UNITS, libraries=["x64/Debug/Core.lib"])
LOGS = "Till/x64/Debug/Till.tlog/"


def reached(found, path):
    snapshot = found.snapshot
    [spelled] = (each for each in snapshot.units_by_file if each.lower() == path.lower())
    redone = downstream(snapshot, [spelled])
    keys = [*(snapshot.units[position].key for position in redone.units), *redone.steps]
    return len(redone.units), sorted({snapshot.targets[key] for key in keys})


def test_projects_make_one_build_with_its_precompiled_header_and_links(read):
    found = read(saved(CORE | TILL))

    assert (found.root, len(found.keys), found.codes) == ("D:/Work/Shop", 5, [])
    assert reached(found, "Include/Text.h") == (3, ["Core", "Till"])
    assert reached(found, "Include/Zähler.h") == (1, ["Till"])
    assert reached(found, "Log.cpp") == (2, ["Core", "Till"])
    assert len(set(found.snapshot.command_hashes.values())) == 3


@pytest.mark.parametrize("in_git", [True, False])
def test_checkout_restores_letter_case(tmp_path, in_git):
    names = {name for units in (CORE_UNITS, TILL_UNITS) for each in units for name in (each, *units[each])}
    sources = write_files(tmp_path / "shop", dict.fromkeys([*names, "CMakeLists.txt"], ""))
    if in_git:
        Checkout.create(sources).commit({})
    logs = write_files(tmp_path / "logs", saved(CORE | TILL))
    report = answer("report", logs, sources, "--changed", "Include/Money.h", cwd=tmp_path)

    assert report["rebuild"]["units"] == 2
    assert {each["path"] for each in report["headers"]} == names - {
        "Core/Cart.cpp",
        "Log.cpp",
        "Till/Main.cpp",
    }


def test_one_configuration_is_counted(read):
    logs = saved(TILL | project("Till", {"Till/Main.cpp": []}, configuration="Release"))

    assert (len(read(logs).keys), read(logs).codes) == (2, ["several_configurations"])
    assert (read(logs, configuration="release").keys, read(logs, configuration="Debug|x64").codes) == (
        ["till/x64/release/main.obj"],
        [],
    )
    with pytest.raises(InputError, match="no configuration is called Profile"):
        read(logs, configuration="Profile")


def test_linked_library_counts_though_its_configuration_has_another_name(read):
    library = project("Zip", {"Zip/Zip.cpp": []}, configuration="Static", output="lib")
    program = project("Till", TILL_UNITS, libraries=["x64/Static/Zip.lib"])

    assert len(read(saved(library | program)).keys) == 3


@pytest.mark.parametrize(
    "earlier",
    [
        project("Till", TILL_UNITS, root=r"E:\Old"),
        project("Till", TILL_UNITS | {"Till/Removed.cpp": ["Include/Money.h"]}),
        project("Till", {"Moved/Main.cpp": ["Include/Money.h"], "Log.cpp": []}),
    ],
)
def test_blocks_of_earlier_builds_are_left_out(read, earlier):
    found = read(saved(appended(earlier, TILL)))

    assert (found.sources, found.counts) == (read(saved(TILL)).sources, read(saved(TILL)).counts)


def test_objects_are_found_without_the_write_log(read):
    logs = appended(project("Till", TILL_UNITS, root=r"E:\Old"), TILL)
    del logs[LOGS + "CL.write.1.tlog"]

    assert read(saved(logs)).keys == read(saved(TILL)).keys


def test_item_list_gives_true_case_and_the_sources_that_were_never_compiled(read):
    items = "".join(
        rf"{ROOT}\Till\{each}.cpp;{ROOT}\Till\x64\Debug\{each}.obj" "\r\n" for each in ("Main", "New")
    )
    found = read(saved(TILL | {LOGS + "Cl.items.tlog": items}))

    assert found.sources == ["Till/Main.cpp", "Till/New.cpp", "log.cpp"]
    assert (found.codes, found.snapshot.complete) == (["units_without_records"], False)


def test_raw_log_of_a_batch_is_split_by_source(read):
    files = ["Till/Main.cpp", "Include/Money.h", "Log.cpp", "Include/Log.h"]
    raw = "#Command: cl.exe\r\n" + block(["Log.cpp", "Till/Main.cpp"], files)
    logs = TILL | {LOGS + "CL.read.1.tlog": "", LOGS + "cl.1234.read.1.tlog": raw}

    assert read(saved(logs)).counts == {"include/money.h": 1, "include/log.h": 1}


def test_generated_header_leads_to_the_input_of_its_custom_step(read):
    logs = TILL | {
        LOGS + "CustomBuild.read.1.tlog": block(["Money.idl"], ["Tools/make.py", NOISE[0]]),
        LOGS + "CustomBuild.write.1.tlog": block(["Money.idl"], ["Include/Money.h"]),
    }

    assert reached(read(saved(logs)), "Tools/make.py") == (1, ["Till"])


def test_module_interface_reaches_its_importers_and_its_scan_is_no_unit(read):
    interface = "Till/x64/Debug/Shop.ifc"
    logs = project("Till", {"Till/Shop.ixx": ["Include/Money.h"], "Till/Main.cpp": [interface]})
    logs[LOGS + "Microsoft.Build.CPPTasks.CL.write.1.tlog"] = block(["Till/Shop.ixx"], [interface])
    logs["Till/x64/Debug/Till_MD.tlog/CL.read.1.tlog"] = block(["Till/Shop.ixx"], ["Include/Money.h"])
    found = read(saved(logs))

    assert (len(found.keys), found.codes) == (2, [])
    assert reached(found, "Include/Money.h") == (2, ["Till"])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"unsuccessfulbuild": b""}, "build_unfinished"),
        ({"CL.read.1.tlog": saved(TILL)[LOGS + "CL.read.1.tlog"][:-9]}, "records_damaged"),
        ({"CL.read.1.tlog": block(["Log.cpp"]).encode("utf-16")}, "units_without_records"),
    ],
)
def test_failed_build_or_damaged_log_is_incomplete(read, change, code):
    found = read(saved(TILL) | {LOGS + name: content for name, content in change.items()})

    assert (found.codes, found.snapshot.complete) == ([code], False)


def test_import_of_a_module_that_no_project_makes_is_named(read):
    found = read(saved(project("Till", {"Till/Main.cpp": ["Other/Shop.ifc"]})))

    assert found.codes == ["modules_not_followed"]


def test_logs_without_any_read_log_are_refused(read):
    with pytest.raises(InputError, match="do not say what any source read"):
        read(saved(TILL | {LOGS + "CL.read.1.tlog": ""}))
