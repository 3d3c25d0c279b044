"""--to-srgb against Little CMS, through Pillow, on the profiles that Debian and Ubuntu ship."""

import io
import os
import struct
import subprocess
import unittest
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageCms

PROFILES = Path(os.environ.get("ICC_PROFILES", "/usr/share/color/icc"))
NAMES = {
    "RGB": ["ghostscript/a98.icc", "ghostscript/rommrgb.icc", "ghostscript/srgb.icc", "LStar-RGB.icc"],
    "L": ["ghostscript/sgray.icc", "ghostscript/default_gray.icc", "Gray-CIE_L.icc"],
    "CMYK": ["ghostscript/default_cmyk.icc", "ghostscript/ps_cmyk.icc"],
}


def profile(name):
    return (PROFILES / name).read_bytes()


def version_4_profile(mode):
    """One with every element of a lutAToBType, which none of the shipped ones has."""

    def fixed(*numbers):
        return struct.pack(f">{len(numbers)}i", *(round(number * 65536) for number in numbers))

    def curves(count, gamma):
        return (b"para" + bytes(8) + fixed(gamma)) * count

    nodes = [3, 4, 5, 2][: len(mode)]
    levels = np.random.default_rng(2).integers(20000, 45000, [*nodes, 3]).astype(">u2")
    grid = bytes(nodes).ljust(16, b"\0") + b"\2\0\0\0" + levels.tobytes()
    matrix = fixed(0.9, 0.1, 0, 0, 0.8, 0.1, 0.1, 0, 0.8, 0.1, 0.05, 0.08)
    parts = [curves(3, 0.9), matrix, curves(3, 1.1), grid, curves(len(mode), 1.4)]
    starts = np.cumsum([32, *map(len, parts[:-1])])
    table = struct.pack(">4s4x2B2x5I", b"mAB ", len(mode), 3, *starts) + b"".join(parts)
    header = struct.pack(">I4xB3x4s4s4s12x4s", 144 + len(table), 4, b"scnr", mode.ljust(4).encode(), b"Lab ", b"acsp")
    return header.ljust(128, b"\0") + struct.pack(">I4s2I", 1, b"A2B0", 144, len(table)) + table


def noise(mode):
    return Image.frombytes(mode, (96, 64), np.random.default_rng(1).bytes(96 * 64 * len(mode)))


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def run(file, arguments="crop --size 96x64 --to-srgb"):
    command = [os.environ["TEXRESAMPLE"], *arguments.split(), "-", "--format", "png", "--quiet"]
    return subprocess.run(command, input=file, capture_output=True, check=False)


def opened(file):
    return Image.open(io.BytesIO(file))


def by_little_cms(image, icc):
    unrounded = ImageCms.Flags.NOOPTIMIZE
    srgb = ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(image, io.BytesIO(icc), srgb, outputMode="RGB", flags=unrounded), int)


class ToSrgb(unittest.TestCase):
    def assert_converted(self, file, image, icc):
        done = run(file)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        result = opened(done.stdout)
        self.assertEqual(result.mode, "L" if image.mode == "L" else "RGB")
        self.assertNotIn("icc_profile", result.info)
        errors = np.abs(np.asarray(result.convert("RGB"), int) - by_little_cms(image, icc))
        self.assertLessEqual(errors.max(), 1)
        self.assertLess(errors.mean(), 0.03)
        self.assertEqual(run(file, "crop --size 96x64 --to-srgb --device reference").stdout, done.stdout)

    def test_each_profile_in_each_format(self):
        for mode, names in NAMES.items():
            for name in names:
                for kind in ["TIFF", "JPEG"]:
                    with self.subTest(name=name, kind=kind):
                        file = saved(noise(mode), kind, icc_profile=profile(name))
                        self.assert_converted(file, opened(file), profile(name))

    def test_tables_of_version_4(self):
        for mode in ["RGB", "CMYK"]:
            icc = version_4_profile(mode)
            self.assert_converted(saved(noise(mode), "TIFF", icc_profile=icc), noise(mode), icc)

    def test_inks_stored_as_ycck_and_in_planes_of_16_bits(self):
        icc = profile(NAMES["CMYK"][0])
        ycck = bytearray(saved(noise("CMYK"), "JPEG", icc_profile=icc))
        ycck[ycck.index(b"Adobe\0") + 11] = 2
        self.assert_converted(ycck, opened(ycck), icc)

        planes, file = np.moveaxis(np.asarray(noise("CMYK")), 2, 0).astype(np.uint16) * 257, io.BytesIO()
        tifffile.imwrite(file, planes, photometric="separated", planarconfig="separate", iccprofile=icc)
        result = opened(run(file.getvalue(), "crop --size 96x64 --to-srgb --depth 8").stdout)
        self.assertLessEqual(np.abs(np.asarray(result, int) - by_little_cms(noise("CMYK"), icc)).max(), 1)

    def test_alpha_is_copied_and_a_palette_is_looked_up(self):
        icc = profile(NAMES["RGB"][0])
        result = opened(run(saved(noise("RGBA"), "PNG", icc_profile=icc)).stdout)
        self.assertEqual(result.getchannel("A").tobytes(), noise("RGBA").getchannel("A").tobytes())
        indexed = noise("RGB").quantize()
        self.assert_converted(saved(indexed, "PNG", icc_profile=icc), indexed.convert("RGB"), icc)

    def test_a_file_without_a_fitting_profile_is_left_as_it_is(self):
        for options, warns in [({}, False), ({"icc_profile": profile(NAMES["RGB"][0])}, True)]:
            done = run(saved(noise("L"), "TIFF", **options))
            self.assertEqual(opened(done.stdout).tobytes(), noise("L").tobytes())
            self.assertEqual(b"for other channels" in done.stderr, warns)

    def test_a_damaged_profile_is_named(self):
        for mode, names in NAMES.items():
            for length in [30, 140, 300]:
                done = run(saved(noise(mode), "TIFF", icc_profile=profile(names[0])[:length]))
                self.assertEqual((done.returncode, done.stdout), (2, b""))
                self.assertIn(b"ICC profile", done.stderr)


class Torchvision(unittest.TestCase):
    def test_the_orientation_is_ignored_and_stays(self):
        exif = Image.Exif()
        exif[274] = 6
        result = opened(run(saved(noise("RGB"), "PNG", exif=exif), "crop --size 96x64 --like torchvision").stdout)
        self.assertEqual((result.tobytes(), result.getexif()[274]), (noise("RGB").tobytes(), 6))
