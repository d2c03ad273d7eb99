"""Reads a program's CPU from its ELF or PE header, and names it as Go does."""

import struct

# This is enough for a PE header, which follows a DOS stub of varying length.
HEAD_BYTES = 4096

# Each e_machine has four names: 32-bit little-endian and big-endian, then 64-bit little and big.
_ELF_MACHINES = {
    3: ("386", "", "", ""),
    8: ("mipsle", "mips", "mips64le", "mips64"),
    20: ("", "ppc", "", ""),
    21: ("", "", "ppc64le", "ppc64"),
    22: ("", "s390", "", "s390x"),
    40: ("arm", "", "", ""),
    62: ("amd64", "", "amd64", ""),
    183: ("", "", "arm64", ""),
    243: ("", "", "riscv64", ""),
    258: ("", "", "loong64", ""),
}
# These are ET_EXEC, and ET_DYN for a position-independent program.
_ELF_PROGRAM_TYPES = (2, 3)
_PE_MACHINES = {0x014C: "386", 0x01C4: "arm", 0x8664: "amd64", 0xAA64: "arm64"}
_PE_DLL = 0x2000
_PE32_MAGIC = b"\x0b\x01"
# The CLR's directory follows the signature and COFF header, PE32's optional header and 14 other directories.
_PE32_CLR_OFFSET = 24 + 96 + 14 * 8

_ALSO_RUNS = {
    "amd64": "386",
    "arm64": "arm",
    "mips64": "mips",
    "mips64le": "mipsle",
    "ppc64": "ppc",
    "s390x": "s390",
}
_KNOWN = frozenset(name for names in _ELF_MACHINES.values() for name in names if name)


def architecture_of(head: bytes) -> str:
    """Return the CPU of a program, or "" for a script, a DLL, an object file or an unknown CPU."""
    try:
        if head.startswith(b"\x7fELF"):
            return _elf(head)
        return _pe(head) if head.startswith(b"MZ") else ""
    except struct.error:
        return ""


def is_foreign(program: str, architecture: str) -> bool:
    """Return whether a program for one CPU is out of place in an image for `architecture`."""
    return architecture in _KNOWN and program not in ("", architecture, _ALSO_RUNS.get(architecture))


def _elf(head: bytes) -> str:
    width, order = struct.unpack_from("BB", head, 4)
    if width not in (1, 2) or order not in (1, 2):
        return ""
    kind, machine = struct.unpack_from("<HH" if order == 1 else ">HH", head, 16)
    if kind not in _ELF_PROGRAM_TYPES or machine not in _ELF_MACHINES:
        return ""
    return _ELF_MACHINES[machine][2 * (width - 1) + order - 1]


def _pe(head: bytes) -> str:
    (start,) = struct.unpack_from("<I", head, 0x3C)
    signature, machine, flags = struct.unpack_from("<4sH16xH", head, start)
    if signature != b"PE\0\0" or flags & _PE_DLL:
        return ""
    # A .NET program for any CPU calls itself 386.
    clr = start + _PE32_CLR_OFFSET
    if head[start + 24 : start + 26] == _PE32_MAGIC and any(head[clr : clr + 8]):
        return ""
    return _PE_MACHINES.get(machine, "")
