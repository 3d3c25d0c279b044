pub(super) fn run(_: &super::Resample, job: &mut crate::device::cuda::Job) -> crate::Result<()> {
    match *job {}
}
