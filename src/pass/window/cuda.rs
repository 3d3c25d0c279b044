pub(super) fn run(_: &super::Window, job: &mut crate::device::cuda::Job) -> crate::Result<()> {
    match *job {}
}
