pub(super) fn run(_: &super::Convert, job: &mut crate::device::cuda::Job) -> crate::Result<()> {
    match *job {}
}
