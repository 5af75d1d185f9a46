"""Replays a RenderDoc capture and prints its markers as JSON: replay.py CAPTURE.rdc"""

import json
import sys
from typing import Any, TypedDict

import renderdoc  # type: ignore[import-not-found]

Flags = renderdoc.ActionFlags


class Marker(TypedDict):
    name: str
    color: list[int] | None
    is_region: bool
    work: int
    children: list["Marker"]


def new_marker(name: str, color: list[int] | None, is_region: bool) -> Marker:
    return Marker(name=name, color=color, is_region=is_region, work=0, children=[])


def color_of(action: Any) -> list[int] | None:
    color = action.markerColor
    if color.w == 0:
        return None
    return [round(255 * part) for part in (color.x, color.y, color.z)]


def add_actions(parent: Marker, actions: list[Any]) -> None:
    for action in actions:
        owner = parent
        # RenderDoc shows where each command buffer starts and ends as markers of its own.
        is_users = not action.flags & (Flags.PassBoundary | Flags.CommandBufferBoundary)
        if action.flags & (Flags.PushMarker | Flags.SetMarker) and is_users:
            is_region = bool(action.flags & Flags.PushMarker)
            owner = new_marker(action.customName, color_of(action), is_region)
            parent["children"].append(owner)
        elif action.flags & (Flags.Dispatch | Flags.Drawcall):
            parent["work"] += 1
        add_actions(owner, action.children)


def check(result: Any) -> None:
    if not result.OK():
        sys.exit(result.Message())


def main(path: str) -> None:
    renderdoc.InitialiseReplay(renderdoc.GlobalEnvironment(), [])
    file = renderdoc.OpenCaptureFile()
    try:
        check(file.OpenFile(path, "", None))
        result, controller = file.OpenCapture(renderdoc.ReplayOptions(), None)
        check(result)
        whole = new_marker(file.DriverName(), None, is_region=True)
        add_actions(whole, controller.GetRootActions())
        controller.Shutdown()
    finally:
        file.Shutdown()
        renderdoc.ShutdownReplay()
    json.dump(whole, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
