"""Other programs' view of image files.

`peers.py read FILE...` prints, for each file, a line "width height channels maxval" and its samples as native f32.
`peers.py read-common FILE...` does so with Pillow, libvips, or a format's own library.
`peers.py notes FILE...` prints, for each file, which of the tests' notes Pillow finds.
`peers.py write FOLDER` fills a folder with the kinds of file that other programs write.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import OpenEXR
import png
import pyvips
import tifffile
from PIL import Image, IptcImagePlugin

Picture = tuple[np.ndarray[Any, Any], int]
PHOTO = Path(__file__).parents[2] / "testdata/coffee.png"


def read_png(path: Path) -> Picture:
    reader = png.Reader(bytes=path.read_bytes())
    reader.preamble()
    reader.sbit = None  # or pypng would drop the bits that the file calls insignificant
    width, height, rows, info = reader.asDirect()
    return np.array(list(rows)).reshape(height, width, -1), 2 ** info["bitdepth"] - 1


def read_netpbm(path: Path) -> Picture:
    def run(*command: str) -> list[str]:
        return subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True).stdout.decode().split()

    width, height, _, maxval = map(int, run("pamfile", "-machine")[3:7])
    samples = " ".join(run("pamtable")).replace("|", " ").split()
    return np.array(samples, dtype=int).reshape(height, width, -1), maxval


def read(path: Path) -> Picture:
    if path.suffix == ".png":
        return read_png(path)
    if path.suffix == ".pfm":
        if path.read_bytes().startswith(b"Pf"):
            return np.array(Image.open(path)), 1
        return np.array(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))[..., ::-1], 1
    if path.suffix.startswith(".p"):
        return read_netpbm(path)
    return read_common(path)


def read_common(path: Path) -> Picture:
    if path.suffix in (".bmp", ".tga", ".gif", ".pbm") or "cmyk" in path.name:
        image = Image.open(path)
        modes = {"P": "RGB", "CMYK": "RGB", "1": "L"}
        if path.suffix == ".gif":
            modes = dict.fromkeys("PL", "RGBA" if "transparency" in image.info else "RGB")
        return np.array(image.convert(modes.get(image.mode, image.mode))), 255
    if path.suffix in (".pgm", ".ppm", ".pnm", ".pfm"):
        image = Image.open(path)
        return np.array(image), {"F": 1, "I": 65535}.get(image.mode, 255)
    if path.suffix == ".npy":
        array = np.load(path)
        return array, {"uint8": 255, "uint16": 65535}.get(array.dtype.name, 1)
    if path.suffix == ".exr":
        channels = OpenEXR.File(str(path), separate_channels=True).channels()
        return np.dstack([channels[name].pixels for name in "YRGBA" if name in channels]), 1
    if path.name == "double.tif":
        return tifffile.imread(path), 1
    if path.name.startswith("10ct"):  # It names no photometric interpretation, which libvips insists on.
        return np.array(Image.open(path)), 1
    samples = pyvips.Image.new_from_file(str(path)).autorot().numpy()
    return samples, {"uint8": 255, "uint16": 65535}.get(samples.dtype.name, 1)


def write(folder: Path) -> None:
    photo = Image.open(PHOTO).crop((200, 100, 301, 175))
    photo.putalpha(photo.getchannel("G").point(lambda level: 128 + level // 2))
    modes = {mode: photo.convert("RGB").convert(mode) for mode in ("1", "L", "P", "RGB", "CMYK")}
    modes |= {"LA": photo.convert("LA"), "RGBA": photo}
    kinds: list[tuple[str, str, dict[str, Any]]] = [
        ("plain.bmp", "1 L P RGB", {}),
        ("plain.gif", "1 L P RGB", {"interlace": False}),
        ("interlaced.gif", "P", {"transparency": 15}),
        ("plain.tga", "L LA P RGB RGBA", {}),
        ("runs.tga", "L LA P RGB RGBA", {"compression": "tga_rle", "orientation": 1}),
        ("plain.tif", "1 L LA P RGB RGBA CMYK", {}),
        ("big.tif", "P RGB", {"big_tiff": True}),
        ("lzw.tif", "1 L LA P RGB RGBA", {"compression": "tiff_lzw"}),
        ("packbits.tif", "L RGB", {"compression": "packbits"}),
        ("fax.tif", "1", {"compression": "group4"}),
        ("jpeg.tif", "L RGB", {"compression": "jpeg"}),
        ("baseline.jpg", "L RGB CMYK", {"restart_marker_rows": 1}),
        ("progressive.jpg", "L RGB", {"progressive": True, "subsampling": 0}),
        ("lossy.webp", "RGB RGBA", {}),
        ("lossless.webp", "RGB RGBA", {"lossless": True}),
    ]
    for name, wanted, options in kinds:
        for mode in wanted.split():
            modes[mode].save(folder / f"{mode.lower()}-{name}", **options)
    for suffix in ("tif", "png", "webp", "gif", "jpg"):
        kind = "MPO" if suffix == "jpg" else None
        second = modes["RGB"].rotate(180)
        modes["RGB"].save(folder / f"pages.{suffix}", kind, save_all=True, append_images=[second], lossless=True)

    rgb = np.array(modes["RGB"])
    wide = rgb.astype(np.uint16) * 251
    tifffile.imwrite(folder / "planar.tif", wide.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    tifffile.imwrite(folder / "tiled.tif", wide, tile=(32, 32), compression="zlib", predictor=True, byteorder=">")
    tifffile.imwrite(folder / "inverted.tif", rgb[..., 0], photometric="miniswhite")
    tifffile.imwrite(folder / "double.tif", rgb / 256)
    tifffile.imwrite(folder / "signed.tif", rgb[..., 0].astype(np.int16) - 99)
    pyvips.Image.new_from_array(rgb).copy(interpretation="srgb").tiffsave(
        str(folder / "ycbcr-jpeg.tif"), compression="jpeg"
    )
    pyvips.Image.new_from_file(str(PHOTO)).resize(2).pngsave(str(folder / "interlaced.png"), interlace=True)


def notes(path: Path) -> str:
    image = Image.open(path)
    found = repr((image.info, IptcImagePlugin.getiptcinfo(image)))
    found += repr(bytes.fromhex("".join(image.info.get("Raw profile type iptc", "").split("\n")[3:])))
    return " ".join(word for word in ("Example", "CAPTION", "REMARK") if word in found)


def main() -> None:
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
        return
    if sys.argv[1] == "notes":
        print(*(notes(Path(name)) for name in sys.argv[2:]), sep="\n")
        return
    for name in sys.argv[2:]:
        samples, maxval = (read if sys.argv[1] == "read" else read_common)(Path(name))
        height, width, channels = np.atleast_3d(samples).shape
        sys.stdout.buffer.write(
            f"{width} {height} {channels} {maxval}\n".encode() + samples.astype(np.float32).tobytes()
        )


if __name__ == "__main__":
    main()
