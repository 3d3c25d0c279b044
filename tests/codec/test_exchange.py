"""Pages, arrays, bits and lossy WebP: other libraries read what the binary writes, and it reads what they write."""

import io
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import OpenEXR
import tifffile
from PIL import Image, ImageDraw, ImageSequence

RANDOM = np.random.default_rng(17)
PHOTO = Image.open(Path(__file__).parents[2] / "testdata/coffee.png")
COPY = "rotate --angle 0"


def floats(*shape, kind="f4"):
    return (RANDOM.normal(size=shape).cumsum(axis=1) * 3).astype(kind)


def write_exr(name, channels, **header):
    OpenEXR.File({"type": OpenEXR.scanlineimage, **header}, dict(channels)).write(name)


def read_exr(name):
    file = OpenEXR.File(name, separate_channels=True)
    return {key: channel.pixels for key, channel in file.channels().items()}, file.header()


def frames(name, mode):
    with Image.open(name) as image:
        return np.array([np.array(frame.convert(mode)) for frame in ImageSequence.Iterator(image)])


class Exchange(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)

    def run_tool(self, arguments, code=0):
        environment = {"TEXRESAMPLE_DEVICE": "cpu", **os.environ}
        command = [os.environ["TEXRESAMPLE"], *arguments.split()]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        self.assertEqual(done.returncode, code, done.stderr)
        return done.stderr

    def assert_same(self, found, expected):
        np.testing.assert_array_equal(found, expected, strict=True)

    def test_arrays_keep_their_type_and_shape(self):
        for kind, shape in [("u1", (7, 5)), ("u2", (7, 5, 3)), ("f2", (7, 5, 3)), ("f4", (700, 90, 3))]:
            array = np.abs(floats(*shape)).astype(kind)
            np.save("a.npy", np.asfortranarray(array))
            self.run_tool("flip --vertical a.npy -o b.npy")
            self.assert_same(np.load("b.npy"), array[::-1])
            self.run_tool(f"{COPY} a.npy -o b.raw")
            self.assertEqual(Path("b.raw").read_bytes(), array.tobytes())

    def test_arrays_that_would_change_are_not_replaced(self):
        for array, reason in [(floats(7, 5, kind="f8"), "64-bit"), (floats(3, 7, 5), "C x H x W")]:
            np.save("a.npy", array)
            self.assertIn(reason, self.run_tool("flip --vertical a.npy --in-place", 2))
        np.save("a.npy", np.array([[{}, None]]))
        self.assertIn("Python objects", self.run_tool(f"{COPY} a.npy -o b.npy", 2))

    def test_half_floats_are_rounded_as_numpy_does(self):
        array = floats(40, 30) * 10 ** RANDOM.uniform(-9, 3, (40, 30)).astype("f4")
        array[0, :3] = [np.nan, -np.inf, 65519]
        np.save("a.npy", array)
        readers = {"npy": np.load, "tif": tifffile.imread, "exr": lambda name: read_exr(name)[0]["Y"]}
        for extension, read in readers.items():
            self.run_tool(f"{COPY} a.npy -o b.{extension} --depth f16 --compression best")
            with np.errstate(over="ignore"):
                self.assert_same(read(f"b.{extension}"), array.astype("f2"))
            self.run_tool(f"{COPY} a.npy -o c.{extension} --depth f16 --against b.{extension}")
        self.run_tool(f"{COPY} b.exr -o c.npy --depth f32")
        self.assertEqual(np.load("c.npy").dtype, "f4")
        self.assertIn("cannot hold half floats", self.run_tool(f"{COPY} a.npy -o b.pfm --depth f16"))

    def test_every_compression_of_openexr_is_read(self):
        tiles = OpenEXR.TileDescription()
        tiles.xSize, tiles.ySize = 32, 24
        forms = [{}, {"lineOrder": OpenEXR.DECREASING_Y}, {"type": OpenEXR.tiledimage, "tiles": tiles}]
        os.mkdir("in")
        for name in ["NO", "RLE", "ZIPS", "ZIP", "PIZ", "PXR24", "B44", "B44A", "DWAA", "DWAB"]:
            for index, form in enumerate(forms):
                channels = {key: floats(70, 45, kind=["f2", "f4"][index % 2]) for key in "RGBA"}
                write_exr(
                    f"in/{name}{index}.exr", channels, compression=getattr(OpenEXR, f"{name}_COMPRESSION"), **form
                )
        self.assertNotIn("warning", self.run_tool(f"{COPY} in -o out"))
        for name in os.listdir("in"):
            ours, theirs = read_exr(f"out/{name}")[0], read_exr(f"in/{name}")[0]
            for key in "RGBA":
                if name.startswith("DWA"):
                    # Its transform is in floats, whose order each library chooses.
                    np.testing.assert_allclose(ours[key], theirs[key], rtol=0.01, err_msg=name)
                else:
                    self.assert_same(ours[key], theirs[key])

    def test_openexr_keeps_its_notes_or_is_not_replaced(self):
        rgb = {key: floats(9, 8) for key in "RGB"}
        notes = {"owner": "Example", "a_name_of_more_than_thirty_one_letters": 7, "pixelAspectRatio": 2.0}
        write_exr("a.exr", rgb, **notes)
        self.run_tool("flip --vertical a.exr --in-place")
        channels, header = read_exr("a.exr")
        self.assert_same(channels["G"], rgb["G"][::-1])
        self.assertEqual({key: header[key] for key in notes}, notes)
        self.assertIn("OpenEXR attributes", self.run_tool(f"{COPY} a.exr -o a.tif"))

        window = (np.array([0, 0], "i4"), np.array([99, 99], "i4"))
        cases = [
            ({**rgb, "Z": rgb["R"]}, {}, "other channels"),
            ({f"beauty.{key}": plane for key, plane in rgb.items()}, {}, "names of its channels"),
            ({"Y": np.full((9, 8), 1 << 30, "u4")}, {}, "32-bit integers"),
            (rgb, {"displayWindow": window}, "display window"),
            (rgb, {"worldToNDC": np.eye(4, dtype="f4")}, "worldToNDC"),
        ]
        for channels, header, loss in cases:
            write_exr("a.exr", channels, **header)
            self.assertIn(loss, self.run_tool("flip --vertical a.exr --in-place", 2))
        OpenEXR.File([OpenEXR.Part({}, dict(rgb), name) for name in ("left", "right")]).write("a.exr")
        self.assertIn("other parts", self.run_tool(f"{COPY} a.exr -o a.npy"))
        self.assert_same(np.load("a.npy"), np.dstack(list(rgb.values())))

    def test_a_hyperstack_keeps_its_shape_and_its_calibration_follows(self):
        stack = RANDOM.integers(0, 65536, (2, 4, 3, 14, 18)).astype("u2")
        notes = {"axes": "TZCYX", "unit": "um", "spacing": 2.5, "finterval": 0.1}
        for truncate in (False, True):
            tifffile.imwrite("a.tif", stack, imagej=True, resolution=(4, 4), metadata=notes, truncate=truncate)
            self.assertNotIn("warning", self.run_tool("scale --factor 0.5 --filter nearest a.tif --pages all -o b.tif"))
            self.run_tool("scale --factor 0.5 --filter nearest a.tif --pages 7 -o c.tif")
            small = stack[..., 1::2, 1::2]
            for name, expected in [("b.tif", small), ("c.tif", small[0, 2, 0])]:
                with tifffile.TiffFile(name) as file:
                    self.assert_same(file.asarray(), expected)
                    self.assertEqual(file.pages[0].resolution, (2, 2))
                    self.assertEqual([file.imagej_metadata[key] for key in ("unit", "spacing")], ["um", 2.5])
                    self.assertIsNotNone(file.series[0].dataoffset, "ImageJ needs the pixels end to end")
            self.assert_same(frames("b.tif", "I;16").reshape(small.shape), small)

    def test_a_fax_stays_small(self):
        pages = [Image.new("1", (1728, 300), 1) for _ in range(3)]
        for number, page in enumerate(pages):
            ImageDraw.Draw(page).multiline_text(
                (90, 20), f"Page {number} of a letter. " * 5 + "\nMore." * 9, font_size=24
            )
        pages[0].save("a.tif", save_all=True, append_images=pages[1:], compression="group4", dpi=(204, 196))
        for flags, growth, compression in [("", 6, "tiff_adobe_deflate"), ("--depth 1", 1.1, "group4")]:
            self.run_tool(f"flip --horizontal a.tif --pages all -o b.tif {flags}")
            self.assert_same(frames("b.tif", "L"), frames("a.tif", "L")[..., ::-1])
            self.assertLess(os.path.getsize("b.tif"), growth * os.path.getsize("a.tif"))
            with Image.open("b.tif") as file:
                self.assertEqual((file.info["compression"], file.info["dpi"]), (compression, (204, 196)))

    def test_one_bit_is_white_from_half_scale_up(self):
        # Noise, and runs of every length up to past the longest that has a code.
        runs = np.arange(2701) >= np.arange(0, 2701, 7)[:, None]
        runs[::3] ^= True
        levels = np.vstack([RANDOM.integers(32766, 32770, (30, 2701)), RANDOM.permutation(runs) * 65535]).astype("u2")
        np.save("a.npy", levels)
        for extension, mode in [("tif", "1"), ("png", "1"), ("pbm", "1"), ("pnm", "1"), ("pgm", "L")]:
            self.assertNotIn("warning", self.run_tool(f"{COPY} a.npy --depth 1 -o b.{extension}"))
            with Image.open(f"b.{extension}") as file:
                self.assertEqual(file.mode, mode, extension)
                self.assert_same(np.array(file) > 0, levels >= 32768)

    def test_gif_frames_are_those_that_pillow_shows(self):
        stills = [PHOTO.resize((60, 40)) for _ in range(4)]
        for index, still in enumerate(stills):
            still.paste((255, 40 * index, 0), (9 * index, 5, 9 * index + 12, 20))
        for disposal in (1, 2, 3):
            stills[0].save("a.gif", save_all=True, append_images=stills[1:], disposal=[1, disposal, disposal, 1])
            self.run_tool(f"{COPY} a.gif --pages all --channels rgb -o b.tif")
            self.assert_same(frames("b.tif", "RGB"), frames("a.gif", "RGB"))

    def test_lossy_webp_is_as_small_and_as_good_as_libwebp(self):
        photo = PHOTO.crop((150, 50, 451, 283))
        photo.putalpha(photo.getchannel("G").point(lambda level: 128 + level // 2))
        photo.save("a.png")
        for quality in (30, 80):
            self.run_tool(f"{COPY} a.png -o b.webp --lossy --quality {quality}")
            self.run_tool(f"{COPY} a.png -o c.webp --lossy --quality {quality} --against b.webp")
            photo.save(theirs := io.BytesIO(), "WEBP", quality=quality)
            errors = [np.array(Image.open(file), float) - np.array(photo) for file in ("b.webp", theirs)]
            self.assertFalse(errors[0][..., 3].any())
            self.assertLess(errors[0].std(), 1.05 * errors[1].std())
            self.assertLess(os.path.getsize("b.webp"), 1.3 * len(theirs.getvalue()))


if __name__ == "__main__":
    unittest.main()
