//! PNG on the GPU, with the CPU's bytes. Many files share each launch.
