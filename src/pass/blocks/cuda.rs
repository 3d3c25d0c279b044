pub(super) fn run(_: &super::Blocks, job: &mut crate::device::cuda::Job) -> crate::Result<()> {
    match *job {}
}
