"""The CPU of a program, from its ELF or PE header, by Go's name for it."""

import struct

# Enough for a PE header, which follows a DOS stub of any length.
HEAD_BYTES = 4096

# By e_machine: the names for 32-bit little-endian, 32-bit big, 64-bit little and 64-bit big.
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
_ELF_PROGRAM_TYPES = (2, 3)  # ET_EXEC, and ET_DYN for a position-independent one
_PE_MACHINES = {0x014C: "386", 0x01C4: "arm", 0x8664: "amd64", 0xAA64: "arm64"}
_PE_DLL = 0x2000
_PE32_MAGIC = b"\x0b\x01"
# From the signature: the COFF header, PE32's optional header, and 14 data directories before the CLR's.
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
    """Empty for anything but a program for a known CPU: a script, a DLL, an object file, firmware."""
    try:
        return _elf(head) if head.startswith(b"\x7fELF") else _pe(head) if head.startswith(b"MZ") else ""
    except struct.error:
        return ""


def is_foreign(program: str, architecture: str) -> bool:
    """Whether a program for one CPU is out of place in an image for `architecture`."""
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
