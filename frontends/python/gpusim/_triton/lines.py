"""Mends the line info of Triton's PTX, so that each instruction has the line of the user's that it came from."""

import os
import re

_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"([^"]*)"', re.MULTILINE)
_INLINE_ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)
_PLACE = re.compile(r"\.loc\s.*")
_CALL = re.compile(r"@\[ (.+?):(\d+)(?::\d+)? ")


def with_users_lines(ptx: str) -> str:
    """Every line of the text keeps its number."""
    files = {os.path.basename(path): number for number, path in reversed(_FILE.findall(ptx))}

    def in_kernels_file(place: re.Match[str]) -> str:
        # Before 3.8, only a comment says where a function such as `tl.sum` was called, with the kernel last.
        calls = _CALL.findall(place[0])
        if not calls or "inlined_at" in place[0] or files.get(calls[-1][0], place[0].split()[1]) == place[0].split()[1]:
            return place[0]
        return next(f".loc {files[file]} {line} 0" for file, line in calls if file == calls[-1][0])

    # From 3.8, each line of inline assembly, which every load is, is taken for one more line of Python.
    ptx = _INLINE_ASSEMBLY.sub(lambda assembly: _PLACE.sub("", assembly[0]), ptx)
    return _PLACE.sub(in_kernels_file, ptx)
