"""Label Studio's brush coding: a bit stream of runs over a row-major RGBA frame, whose alpha is the mask.

The SDK's coder walks every byte of the frame. This one touches only the runs, which makes push and pull quick.
"""

import numpy as np

from pipeline.core.records import Region, Size

OPAQUE_ABOVE = 127  # strokes have soft edges
LENGTH_BITS = (3, 4, 8, 16)
LONGEST_RUN = 1 << 16


def decode(name: str, rle: list[int], size: Size) -> Region:
    edges = np.array(_opaque_edges(rle, size), int) // 4
    if not edges.size:
        return Region(name)
    width = size[0]
    top, bottom = edges[0] // width, -(-edges[-1] // width)
    lengths = np.diff(edges, prepend=top * width, append=bottom * width)
    rows = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(bottom - top, width)
    return Region.of(name, rows, 0, top)


def encode(region: Region, size: Size) -> list[int]:
    total = size[0] * size[1] * 4
    rows, columns = np.nonzero(np.diff(region.mask, axis=1, prepend=False, append=False))
    edges = ((rows + region.box[1]) * size[0] + columns + region.box[0]) * 4
    cuts = np.unique(np.concatenate([edges, np.arange(0, total, LONGEST_RUN), [total]]))
    lengths, opaque = np.diff(cuts) - 1, np.searchsorted(edges, cuts[:-1], side="right") % 2
    short = lengths < 256
    # A run is 1 (repeat), two bits that pick the length's width, the length less one, and the byte.
    words = np.where(short, 0b110 << 16, 0b111 << 24) | lengths << 8 | opaque * 255
    places = np.arange(26, -1, -1)
    bits = (words[:, None] >> places & 1)[places < np.where(short, 19, 27)[:, None]]
    header = f"{total:032b}{7:05b}" + "".join(f"{width - 1:04b}" for width in LENGTH_BITS)
    return list(np.packbits(np.concatenate([list(map(int, header)), bits])).tolist())


def _opaque_edges(rle: list[int], size: Size) -> list[int]:
    """The byte offsets at which the frame turns opaque and clear, by turns."""
    bits = f"{int.from_bytes(bytes(list(rle)), 'big'):0{len(rle) * 8}b}"
    if len(bits) < 53 or int(bits[:32], 2) != size[0] * size[1] * 4 or int(bits[32:37], 2) != 7:
        raise ValueError(f"its brush strokes do not fit a picture of {size[0]}x{size[1]} pixels")
    total = size[0] * size[1] * 4
    widths = {f"{index:02b}": int(bits[37 + 4 * index : 41 + 4 * index], 2) + 1 for index in range(4)}
    edges = []
    at, offset, state = 53, 0, "0"  # a byte's first bit tells whether it is above OPAQUE_ABOVE
    try:
        while offset < total:
            start = at + 3 + widths[bits[at + 1 : at + 3]]
            length = int(bits[at + 3 : start], 2) + 1
            if bits[at] == "1":  # one byte, repeated
                at = start + 8
                if bits[start] != state:
                    edges.append(offset)
                    state = bits[start]
            else:
                at = start + 8 * length
                for step, first_bit in enumerate(bits[start:at:8]):
                    if first_bit != state:
                        edges.append(offset + step)
                        state = first_bit
            offset += length
    except LookupError, ValueError:
        at = len(bits) + 1
    if at > len(bits):
        raise ValueError("its brush strokes are cut short")
    return [min(edge, total) for edge in edges] + [total] * (state == "1")
