# The default profile of CRI-O and Podman, which derives from Docker's, has rules that depend on the capabilities.
def runtime_default($capabilities): {
    defaultAction, defaultErrnoRet,
    syscalls: [.syscalls[] | select(
        (.includes.caps // []) - $capabilities == [] and
        (.excludes.caps // [] | . - $capabilities == .) and
        (.includes.arches // ["amd64"] | index("amd64"))) | {names, action, errnoRet, args}]
};
