# Rewrites a systemd unit for the directories in $bindir and $confdir.

# A command needs quotes around a space, and EnvironmentFile takes none. "%" starts a specifier.
function move(i, from, to,    at, path) {
    if (!(at = index($i, from)))
        return 0
    path = to "/" substr($i, at + length(from))
    gsub(/%/, "%%", path)
    if ($1 ~ /^Exec/ && path ~ / /)
        path = "\"" path "\""
    $i = substr($i, 1, at - 1) path
    return 1
}

/^(ExecStart|EnvironmentFile)=/ {
    for (i = 1; i <= NF; i++)
        if (!move(i, "/usr/bin/", ENVIRON["bindir"]))
            move(i, "/etc/pmprof/", ENVIRON["confdir"])
}

{ print }
