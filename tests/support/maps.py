"""Doxygen's maps of a small project, as a user without git would have them."""


def _map(name, reached):
    stem = name.replace(".", "_8")
    areas = ['<area shape="rect" id="node1" title=" " alt="" coords="5,5,90,32"/>']
    areas += [
        f'<area shape="rect" id="node{number}" href="${path.replace(".", "_8")}.html" title=" " alt="" '
        f'coords="5,{50 * number},90,{50 * number + 27}"/>'
        for number, path in enumerate(reached, 2)
    ]
    return f"{stem}__incl.map", "\n".join([f'<map id="{name}" name="{name}">', *areas, "</map>\n"])


def five_maps(grown=False):
    """types.h reaches three units, mesh.h two and gpu.h one. If `grown`, gpu.h reaches two."""
    reached = {
        "draw.cc": ["mesh.h", "gpu.h", "types.h"],
        "load.cc": ["mesh.h", "types.h", *(["gpu.h"] if grown else [])],
        "math.cc": ["types.h"],
        "mesh.h": ["types.h"],
        "gpu.h": ["types.h"],
    }
    return dict(_map(name, each) for name, each in reached.items())
