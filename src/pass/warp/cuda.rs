pub(super) fn run(_: &super::Warp, job: &mut crate::device::cuda::Job) -> crate::Result<()> {
    match *job {}
}
