# What a kubelet and a runtime would make of one container of a manifest: a configuration for runc.
# The input is the pod's spec. pods.bats gives the variables.

include "seccomp";

def fields: {"spec.nodeName": "node-1", "metadata.namespace": "shop"};

def environment:
    [.env[]? | {(.name): (.value // fields[.valueFrom.fieldRef.fieldPath])}] | add // {};

def expand($environment): gsub("\\$\\((?<name>\\w+)\\)"; $environment[.name]);

def bytes: capture("^(?<count>\\d+)(?<unit>[MG])i$") |
    (.count | tonumber) * {M: 1048576, G: 1073741824}[.unit];

def bind($source; $destination; $mode): {$source, $destination, options: ["rbind", $mode]};

. as $pod |
([.containers[], .initContainers[]?][] | select(.name == $container)) |
($pod.securityContext + .securityContext) as $security |
if $security.capabilities.drop != ["ALL"] then error("it must drop all capabilities") else . end |
[$security.capabilities.add[]? | "CAP_" + .] as $capabilities |
(if $security.runAsUser == 0 then $capabilities else [] end) as $effective |
environment as $environment |
{
    ociVersion: "1.0.2",
    root: {path: "\($here)/images/\(.image)", readonly: ($security.readOnlyRootFilesystem == true)},
    hostname: $name,
    process: {
        args: ([(.command // ["/app"])[], .args[]? | expand($environment)] + $ARGS.positional),
        env: ($environment + {PATH: "/opt:/usr/bin", HOSTNAME: $name, ASAN_OPTIONS: "detect_leaks=0"} |
              to_entries | map("\(.key)=\(.value)")),
        cwd: "/",
        user: {uid: $security.runAsUser, gid: $security.runAsGroup,
               additionalGids: [$security.fsGroup // empty]},
        capabilities: {bounding: $capabilities, permitted: $effective, effective: $effective},
        noNewPrivileges: ($security.allowPrivilegeEscalation == false)
    },
    mounts: [
        {destination: "/proc", type: "proc"}, {destination: "/dev", type: "tmpfs"},
        {destination: "/sys/fs/cgroup", type: "cgroup", options: ["ro"]},
        bind("/usr"; "/usr"; "ro"),
        bind("\($here)/hosts"; "/etc/hosts"; "ro"),
        bind("\($directory)/hostname"; "/etc/hostname"; "ro"),
        bind("\($directory)/containers/\(.name)/0"; "/dev/termination-log"; "rw"),
        (.volumeMounts[]? |
            bind("\($directory)/volumes/\(.name)"; .mountPath; if .readOnly then "ro" else "rw" end))
    ],
    linux: {
        cgroupsPath: $cgroup,
        resources: ({memory: {limit: (.resources.limits.memory // empty | bytes)}} // {}),
        seccomp: (if $security.seccompProfile.type == "RuntimeDefault"
                  then $profile[0] | runtime_default($capabilities) else null end),
        namespaces: [
            {type: ("mount", "uts", "ipc", "cgroup")}, {type: "network", path: $network},
            if $pod.hostPID then empty
            elif $pod.shareProcessNamespace then {type: "pid", path: $shared}
            else {type: "pid"} end
        ]
    }
}
