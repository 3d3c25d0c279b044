//! Requests in, outcomes out.

use crate::common::{Scratch, testdata};
use crate::*;
use std::sync::{Arc, Mutex, mpsc};

fn coffee() -> Source {
    Source::File(testdata("coffee.png"))
}

#[test]
fn one_decode_serves_several_outputs_and_a_bad_one_costs_only_itself() {
    let image = photograph();
    let [small, none, turned]: [Step; 3] =
        [Scale::new(Size::Width(40)).into(), Scale::new(Size::Width(0)).into(), Rotate::new(10.0).into()];
    let outputs = [
        to_bytes(std::slice::from_ref(&small), Format::Pgm),
        to_bytes(&[none], Format::Png),
        Output::new([turned.clone()], Destination::Image),
    ];
    let [first, second, third] = engine(1 << 30).run_one(Request::new(coffee(), outputs)).try_into().unwrap();
    assert_eq!(first.notices, ["PGM cannot hold colour: converted to grey"]);
    assert_eq!((first.source_format, first.layout.unwrap().width), (Some(Format::Png), 40));
    let expected = encoded(&Device::reference().apply(&image, &[small]).unwrap(), Format::Pgm);
    assert_eq!(first.result.unwrap().into_bytes().unwrap(), expected);
    assert!(matches!(second.result, Err(Error::InvalidOption { option: "--width", .. })));
    assert!(third.result.unwrap().into_image().unwrap() == Device::reference().apply(&image, &[turned]).unwrap());
}

#[test]
fn every_output_of_a_bad_source_gets_its_error() {
    let outputs = || [Output::new([], Destination::Image), Output::new([], Destination::Bytes)];
    let cut_short = std::fs::read(testdata("camera.pgm")).unwrap()[..999].to_vec();
    for (source, cause) in [(Source::Bytes(cut_short), "truncated"), (Source::File("no/such.png".into()), "os error")] {
        let outcomes = engine(1 << 30).run_one(Request::new(source, outputs()));
        let errors: Vec<String> = outcomes.into_iter().map(|outcome| outcome.result.unwrap_err().to_string()).collect();
        assert!(errors.len() == 2 && errors.iter().all(|error| error.contains(cause)), "{errors:?}");
    }
}

#[test]
fn a_request_that_cannot_be_met_is_refused() {
    let image = || Source::Image(Arc::new(noise(3, 3, 1, Depth::U8)));
    let mut too_good = to_bytes(&[], Format::Jpeg);
    too_good.encoding.quality = 101;
    for (output, cause) in [
        (Output::new([], Destination::Bytes), "no format is named"),
        (Output::new([], Destination::InPlace), "needs a file"),
        (too_good, "--quality"),
    ] {
        let error = engine(1 << 30).run_one(Request::new(image(), [output])).remove(0).result.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_stream_is_answered_before_its_next_request_comes() {
    let ((ask, requests), (answer, outcomes)) = (mpsc::channel(), mpsc::channel());
    std::thread::scope(|scope| {
        scope.spawn(move || engine(1 << 30).run(requests, &|outcome| answer.send(outcome).unwrap()));
        for (index, width) in [10, 20, 30].into_iter().enumerate() {
            ask.send(Request::new(coffee(), [to_bytes(&[Scale::new(Size::Width(width)).into()], Format::Png)]))
                .unwrap();
            let outcome: Outcome = outcomes.recv().unwrap();
            assert_eq!((outcome.request, outcome.layout.unwrap().width), (index, width));
        }
        drop(ask);
    });
}

#[test]
fn a_result_that_is_not_approved_is_not_written() {
    struct Picky(Mutex<Vec<Outcome>>);
    impl Observer for Picky {
        fn finished(&self, outcome: Outcome) {
            self.0.lock().unwrap().push(outcome);
        }
        fn approves(&self, candidate: Candidate) -> bool {
            candidate.expected == Some(candidate.result)
        }
    }
    let (scratch, observer) = (Scratch::empty(), Picky(Mutex::default()));
    let request = |name, reference_degrees| {
        let mut output = Output::new([Rotate::new(10.0).into()], Destination::File(scratch.path(name)));
        output.review = Some(Review::AgainstReference([Rotate::new(reference_degrees).into()].into()));
        Request::new(coffee(), [output])
    };
    engine(1 << 30).run([request("new/same.pgm", 10.0), request("new/other.pgm", 11.0)], &observer);
    assert_eq!(scratch.files("new"), ["same.pgm"]);
    let withheld = |outcome: &Outcome| matches!(outcome.result, Ok(Delivery::Withheld)) == (outcome.request == 1);
    assert_eq!(observer.0.into_inner().unwrap().iter().map(withheld).collect::<Vec<_>>(), [true; 2]);
}

#[test]
fn a_format_narrows_floats_as_depth_does() {
    let image = noise(500, 400, 1, Depth::F32);
    let mut narrow: Step = Rotate::new(0.0).into();
    narrow.depth = Some(Depth::U16);
    assert!(
        encoded(&image, Format::Pgm) == encoded(&Device::reference().apply(&image, &[narrow]).unwrap(), Format::Pgm)
    );
}

#[test]
fn fast_decoding_keeps_each_size_and_gives_each_output_what_it_would_have_alone() {
    let file = encoded(&photograph(), Format::Jpeg);
    let scaled = |widths: &[u32], fast_decode| {
        let outputs =
            widths.iter().map(|&width| Output::new([Scale::new(Size::Width(width)).into()], Destination::Image));
        let mut request = Request::new(Source::Bytes(file.clone()), Vec::from_iter(outputs));
        request.fast_decode = fast_decode;
        let outcomes = engine(1 << 30).run_one(request).into_iter();
        Vec::from_iter(outcomes.map(|outcome| outcome.result.unwrap().into_image().unwrap()))
    };
    // At 1/8, 1/4 and 1/2, and whole: 151 is over a quarter of the photograph's 600.
    let widths = [37, 75, 149, 151];
    for ((width, fast), plain) in widths.into_iter().zip(scaled(&widths, true)).zip(scaled(&widths, false)) {
        assert!(fast == scaled(&[width], true)[0] && fast.layout() == plain.layout(), "{width}");
        assert_eq!(fast == plain, width == 151, "{width}");
    }
}
