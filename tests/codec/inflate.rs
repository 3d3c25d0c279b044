//! Our inflater beside zlib-rs.

use crate::*;
use zlib_rs::{DeflateConfig, Inflate, InflateFlush, Strategy};

/// A grey PNG whose image data is `stream`, cut into chunks of `chunk_len`.
fn file(width: usize, height: usize, stream: &[u8], chunk_len: usize) -> Vec<u8> {
    let size = [width as u32, height as u32].map(u32::to_be_bytes);
    let header = chunk(b"IHDR", &[size.as_flattened(), &[8, 0, 0, 0, 0]].concat());
    let data = stream.chunks(chunk_len).flat_map(|part| chunk(b"IDAT", part)).collect();
    [b"\x89PNG\r\n\x1a\n".to_vec(), header, data, chunk(b"IEND", &[])].concat()
}

fn deflated(data: &[u8], config: DeflateConfig) -> Vec<u8> {
    zlib_rs::compress_slice(&mut vec![0; 2 * data.len() + 100], data, config).0.to_vec()
}

/// Literals of uneven frequency, at times in long stretches, and matches of every length at near and far distances.
fn literals_and_matches(len: usize, seed: u64) -> Vec<u8> {
    let (mut next, mut data) = (random(seed), vec![0]);
    while data.len() < len {
        let most = if next() % 32 == 0 { 300 } else { 6 };
        data.extend((0..next() % most).map(|_| (next() >> 24 >> (next() % 8)) as u8));
        let distance = 1 + (next() as usize % (2 << (next() % 15))).min(data.len() - 1);
        for _ in 0..3 + next() % (2 << (next() % 8)) {
            data.push(data[data.len() - distance]);
        }
    }
    data.truncate(len);
    data
}

fn configs() -> impl Iterator<Item = DeflateConfig> {
    let strategies = [Strategy::Default, Strategy::Filtered, Strategy::HuffmanOnly, Strategy::Rle, Strategy::Fixed];
    let with = |strategy| {
        [(1, 8), (6, 1), (9, 9)].map(|(level, mem_level)| DeflateConfig {
            level,
            mem_level,
            strategy,
            ..Default::default()
        })
    };
    strategies.into_iter().flat_map(with).chain([DeflateConfig::new(0)])
}

#[test]
fn every_kind_of_block_and_match_is_read() {
    for (config, chunk_len) in configs().zip([8192, 7, 1 << 20].into_iter().cycle()) {
        let (width, height) = (999, 700);
        let mut rows = literals_and_matches((width + 1) * height, 5);
        rows.iter_mut().step_by(width + 1).for_each(|filter| *filter = 0);
        let image = decode(&file(width, height, &deflated(&rows, config), chunk_len)).unwrap().image;
        assert!(pixels(&image).bytes().chunks(width).eq(rows.chunks(width + 1).map(|row| &row[1..])), "{config:?}");
    }
}

#[test]
fn a_changed_or_cut_stream_is_judged_as_zlib_judges_it() {
    const LEN: usize = 50_000;
    let (mut next, mut verdicts) = (random(9), [0; 2]);
    for config in configs() {
        let sound = deflated(&literals_and_matches(LEN, 6), config);
        for trial in 0..150 {
            let mut stream = sound.clone();
            let place = 2 + next() as usize % if trial % 3 == 0 { 60 } else { sound.len() - 2 };
            if trial % 5 == 0 {
                stream.truncate(place)
            } else {
                stream[place] ^= 1 << (next() % 8)
            }

            let (mut zlib, mut expected) = (Inflate::new(false, 15), vec![0; LEN + 1000]);
            let status = zlib.decompress(&stream[2..], &mut expected, InflateFlush::NoFlush);
            if zlib.total_out() as usize == expected.len() || expected[0] != 0 {
                continue;
            }
            let is_sound = status == Ok(zlib_rs::Status::StreamEnd) && zlib.total_out() as usize >= LEN;
            let ours = decode(&file(LEN - 1, 1, &stream, 8192)).ok().map(|decoded| pixels(&decoded.image));
            assert!(ours.as_ref().map(Raster::bytes) == is_sound.then(|| &expected[1..LEN]), "{config:?} at {place}");
            verdicts[usize::from(is_sound)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 300), "{verdicts:?}");
}
