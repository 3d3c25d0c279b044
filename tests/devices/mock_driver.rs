//! The GPU device over a mock driver, which runs the kernels' source on the host and fails on request.
//! That tests tiles, staging and faults anywhere. It says nothing of real hardware.

use crate::common::{Run, Scratch};
use crate::equal_bytes::{assert_large_images_match_the_reference, assert_passed};
use crate::mock::{LIBRARY_FOLDER, in_a_process_with_the_mock};
use texresample::Device;
use texresample::internal::check_passes;

fn run(scratch: &Scratch, settings: &[(&str, &str)], arguments: &str) -> Run {
    Run::of(scratch.command(arguments).env("LD_LIBRARY_PATH", &*LIBRARY_FOLDER).envs(settings.iter().copied()))
}

/// How often the run made each of the driver's `calls`.
fn count_calls<const N: usize>(scratch: &Scratch, arguments: &str, calls: [&str; N]) -> [usize; N] {
    run(scratch, &[("MOCK_CUDA_LOG", "calls.log")], arguments).exits(0);
    let log = String::from_utf8(scratch.read("calls.log")).unwrap();
    calls.map(|call| log.lines().filter(|line| line.starts_with(call)).count())
}

/// A folder `in` of small images, and the CPU's results for `step` in `expected`.
fn batch(files: usize, step: &str) -> Scratch {
    let scratch = Scratch::new();
    for file in 0..files {
        scratch.write(format!("in/{file}.pgm"), crate::common::pgm(60, 40, |x, y| (x * y + file) as u8));
    }
    scratch.ok(&format!("{step} in -o expected --device cpu"));
    scratch
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn the_kernels_source_gives_the_bytes_of_the_reference() {
    in_a_process_with_the_mock("the_kernels_source", || {
        let gpus = [Device::gpu(0).unwrap()];
        assert_large_images_match_the_reference(&gpus);
        assert_passed(&check_passes(&[], &gpus, 1).unwrap());
    });
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn verify_names_the_gpu_and_one_wrong_sample_from_it_fails() {
    let scratch = Scratch::new();
    let record =
        &run(&scratch, &[("MOCK_CUDA_CORRUPT", "262144")], "rotate camera.pgm --verify --json").exits(1).records()[0];
    let verify = &record["verify"];
    assert_eq!(
        (&verify["mismatches"], &verify["worst"]["y"], &verify["gpu_checked"]),
        (&1.into(), &256.into(), &true.into())
    );
    assert!(!scratch.path("camera_rotate.pgm").exists());
    run(&scratch, &[], "rotate camera.pgm --verify").exits(0).says("gpu:0 (Mock)").says("0.00%");
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn an_unusable_driver_says_what_to_do() {
    let scratch = Scratch::new();
    for flags in ["--device gpu", "--verify"] {
        let arguments = format!("rotate camera.pgm {flags}");
        run(&scratch, &[("MOCK_CUDA_VERSION", "11080")], &arguments).exits(3).says("CUDA 11.8").says("525 or later");
        run(&scratch, &[("MOCK_CUDA_DEVICES", "0")], &arguments).exits(3).says("CUDA_VISIBLE_DEVICES");
        run(&scratch, &[("MOCK_CUDA_MEMORY", "0")], &arguments).exits(3).says("out of memory");
    }
    run(&scratch, &[], "rotate camera.pgm --device gpu:1").exits(3).says("no gpu:1");
    assert!(!scratch.path("camera_rotate.pgm").exists());
    run(&scratch, &[("MOCK_CUDA_DEVICES", "0")], "rotate camera.pgm").exits(0);
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_texture_unit_that_differs_is_replaced_by_software() {
    run(&Scratch::new(), &[("MOCK_CUDA_OTHER_FILTER", "1")], "rotate camera.pgm --verify")
        .exits(0)
        .says("filtering in software");
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_gpu_that_fails_mid_batch_leaves_no_wrong_file() {
    let calls =
        ["cuLaunchKernel", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuEventSynchronize", "cuTexObjectCreate"];
    let job = "rotate in -o out --device gpu";
    let [one, all] = [1, 30].map(|files| count_calls(&batch(files, "rotate"), &format!("{job} --jobs 1"), calls));
    // How many calls several threads make depends on how they group the files, but it is no fewer than one file takes.
    for (call, jobs) in (0..calls.len()).flat_map(|call| [(call, 1), (call, 3)]) {
        let fault = &format!("{} {}", calls[call], if jobs == 1 { one[call].midpoint(all[call]) } else { one[call] });
        let scratch = batch(30, "rotate");
        run(&scratch, &[("MOCK_CUDA_FAIL", fault)], &format!("{job} --jobs {jobs}")).exits(3).says("the GPU failed");
        let written = scratch.files("out");
        assert!(written.len() < 30, "{fault}");
        for file in written {
            assert_eq!(scratch.read(format!("out/{file}")), scratch.read(format!("expected/{file}")), "{fault}");
        }
    }
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_result_code_that_is_newer_than_the_program_is_an_error_like_any_other() {
    let scratch = Scratch::new();
    for call in ["cuModuleLoadData 1", "cuMemAlloc_v2 1", "cuLaunchKernel 7", "cuStreamSynchronize 2"] {
        for code in ["225", "721", "917", "123456"] {
            run(&scratch, &[("MOCK_CUDA_FAIL", call), ("MOCK_CUDA_CODE", code)], "rotate camera.pgm --device gpu")
                .exits(3)
                .says("the GPU failed")
                .says(&format!("error {code}"));
        }
    }
    run(&scratch, &[("MOCK_CUDA_FAIL", "cuLaunchKernel 1")], "rotate camera.pgm --device gpu")
        .exits(3)
        .says("cuLaunchKernel: CUDA_ERROR_LAUNCH_FAILED");
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn under_auto_the_cpu_takes_over_from_a_failed_gpu_with_one_warning() {
    // Heavy enough for one thread that `auto` waits for the GPU. Opening it takes six launches.
    let job = format!(
        "chain {} in --jobs 1",
        "--step 'rotate --filter bspline --precision texture --edge mirror' ".repeat(120)
    );
    let scratch = Scratch::new();
    scratch.copy("coffee.png", "in/first.png");
    scratch.copy("coffee.png", "in/second.png");
    scratch.ok(&format!("{job} -o expected --device cpu"));
    let expected = scratch.read("expected/first.png");
    for fault in [("MOCK_CUDA_FAIL", "cuLaunchKernel 7"), ("MOCK_CUDA_MEMORY", "0")] {
        let run = run(&scratch, &[fault], &format!("{job} -o out")).exits(0);
        assert_eq!(run.stderr.matches("the CPU takes over").count(), 1, "{}", run.stderr);
        assert!(scratch.read("out/first.png") == expected && scratch.read("out/second.png") == expected);
    }
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn little_memory_or_small_textures_give_tiles_with_the_same_bytes() {
    let scratch = Scratch::new();
    scratch.ok("scale coffee.png --width 210 -o small.png");
    let steps = [
        "rotate --edge wrap",
        "rotate --filter spline",
        "scale --factor 0.4",
        "pixelize --block 7",
        "sobel",
        "blur --radius 5 --linear-light",
    ];
    for limit in
        [("MOCK_CUDA_MEMORY", "120000"), ("TEXRESAMPLE_GPU_JOB_KIB", "100"), ("TEXRESAMPLE_GPU_MAX_SIDE", "40")]
    {
        for step in steps {
            run(&scratch, &[limit, ("MOCK_CUDA_LOG", "calls.log")], &format!("{step} small.png --verify")).exits(0);
            let launches = String::from_utf8(scratch.read("calls.log")).unwrap().matches("cuLaunchKernel").count();
            assert!(launches >= 8, "{step} with {limit:?} ran whole");
        }
    }
    run(&scratch, &[("TEXRESAMPLE_GPU_JOB_KIB", "16")], "blur --radius 500 small.png --device gpu")
        .exits(3)
        .says("smallest tile");
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn a_chain_is_downloaded_once_and_a_batch_reuses_what_it_made() {
    let scratch = batch(1, "sobel");
    let downloads = |command| count_calls(&scratch, &format!("{command} in -o out --device gpu"), ["cuMemcpyDtoH"]);
    assert_eq!(downloads("chain --step rotate --step 'scale --factor 0.5' --step sobel"), downloads("sobel"));

    let made = ["cuMemAlloc", "cuMemHostAlloc", "cuTexObjectCreate", "cuStreamCreate", "cuModuleLoadData"];
    // Even the few make a group and a lone image, each with its form of the kernel.
    let [few, many] =
        [8, 40].map(|files| count_calls(&batch(files, "rotate"), "rotate in -o out --device gpu --jobs 1", made));
    assert_eq!(few, many);
}

#[test]
#[ignore = "needs make and a C++ compiler"]
fn the_images_of_a_group_share_launches_copies_and_textures() {
    let calls = ["cuLaunchKernel", "cuMemcpyHtoD", "cuTexObjectCreate", "cuMemAlloc"];
    for step in ["rotate", "'scale --factor 0.7'", "pixelize", "sobel", "'moving-average --radius 3'"] {
        let [few, many] = [10, 200].map(|images| {
            let arguments =
                format!("bench --group {images} --sizes 5 --size 12x10 --repeats 1 --step {step} --device gpu");
            count_calls(&Scratch::new(), &arguments, calls)
        });
        assert!(few.iter().zip(many).all(|(&few, many)| many <= few + 4), "{step}: {few:?} and {many:?}");
    }
    run(&Scratch::new(), &[("TEXRESAMPLE_GPU_JOB_KIB", "512")], "bench --group 200 --device gpu")
        .exits(2)
        .says("lower --group");
    run(&Scratch::new(), &[], "bench --group 2 --device cpu").exits(2).says("--device gpu");
}
