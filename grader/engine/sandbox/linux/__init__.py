"""The Linux backends: children of a fork server, isolated by seccomp and Landlock or chroot."""
