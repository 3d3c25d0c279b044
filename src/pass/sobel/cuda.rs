pub(super) fn run(_: &super::Sobel, job: &mut crate::device::cuda::Job) -> crate::Result<()> {
    match *job {}
}
