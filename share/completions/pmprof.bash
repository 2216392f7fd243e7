# shellcheck shell=bash
# Completion of pmprof's commands, for bash-completion. The options come from --help.

# Offers the lines of its input that start with $cur. Names come from targets, so one that the
# shell would take for more than text is left out.
_pmprof_offer() {
    local line
    while IFS= read -r line; do
        [[ $line != "$cur"* || $line == *[^[:alnum:]_.+-]* || -z $line ]] || COMPREPLY+=("$line")
    done
}

_pmprof_offer_words() {
    _pmprof_offer < <(printf '%s\n' "$@")
}

# Lists the experiments of the store or the collector that the command line names.
_pmprof_experiments() {
    local i word options=()
    for ((i = 1; i < ${#words[@]}; i++)); do
        word=${words[i]}
        case ${word%%=*} in
        --db | --server | --token-file | --ca-file)
            [[ $word == *=* ]] || word+="=${words[i + 1]-}"
            options+=("${word/=\~\//=$HOME/}")
            ;;
        esac
    done
    timeout 2 "${program%pmprof-*}pmprof-report" --list --format json "${options[@]}" \
        </dev/null 2>/dev/null | sed -n 's/^ *"id": "\(.*\)",$/\1/p'
}

# _pmprof_value OPTION PLACEHOLDER
_pmprof_value() {
    local formats=(text json folded svg html pprof speedscope pt-pmp)
    case "${program##*pmprof-} $1=$2" in
    *' --allocations='*) _pmprof_offer_words all leaked held-to-exit temporary peak growing ;;
    *' --by='*) _pmprof_offer_words bytes calls ;;
    *' --engine='*) _pmprof_offer_words gdb attach native ;;
    *' --gdb-from='*) _pmprof_offer_words host target ;;
    *' --group-by='*) _pmprof_offer_words thread process experiment service host container ;;
    *' --heap-reader='*) _pmprof_offer_words auto gdb off ;;
    *' --normalize='*) _pmprof_offer_words auto request run stable share capture ;;
    *' --pyroscope-api='*) _pmprof_offer_words push ingest ;;
    'once --type='*) _pmprof_offer_words wall cpu lock waiters ;;
    *' --type='*) _pmprof_offer_words wall cpu heap lock waiters ;;
    'diff --format='*) _pmprof_offer_words text json svg html ;;
    'heap --format='* | 'report --format='*) _pmprof_offer_words "${formats[@]}" heaptrack ;;
    *' --format='*) _pmprof_offer_words "${formats[@]}" ;;
    *' --name='*) _pmprof_offer < <(cat /proc/[0-9]*/comm 2>/dev/null) ;;
    *=PID) _pmprof_offer < <(compgen -G '/proc/[0-9]*' | cut -d/ -f3) ;;
    *=DIR) _filedir -d ;;
    *=FILE | *=PATH | *=PREFIX) _filedir ;;
    esac
}

# _pmprof_operand COUNT_BEFORE
_pmprof_operand() {
    case "${program##*pmprof-} $1" in
    'heap 0') _pmprof_offer_words stats types list show why leaks core profile trace ;;
    'report 0' | 'diff '[01])
        _filedir
        _pmprof_offer < <(_pmprof_experiments)
        ;;
    once* | daemon* | collector*) _pmprof_offer_words "${names[@]}" ;;
    esac
}

_pmprof() {
    # shellcheck disable=SC2034 # _init_completion sets them
    local cur prev words cword split
    _init_completion -s -n : || return
    local program=${1/#\~\//$HOME/} line i operands=0 names=()
    local row='^ {2,6}((-.), )?(--[a-z0-9-]+)(=([^ ]+))?'
    local -A placeholders=() long=()
    while IFS= read -r line; do
        [[ $line =~ $row ]] || continue
        names+=("${BASH_REMATCH[3]}")
        placeholders[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}
        long[${BASH_REMATCH[2]:-none}]=${BASH_REMATCH[3]}
    done < <("$program" --help 2>/dev/null)

    local option=''
    for ((i = 1; i < cword; i++)); do
        if [[ -n $option ]]; then
            option=''
        elif [[ ${words[i]} == -- && $program == *-@(once|daemon|heap) ]]; then
            # It counts in COMP_WORDS, where "=" is a word of its own.
            while [[ ${COMP_WORDS[i]---} != -- ]]; do i=$((i + 1)); done
            _command_offset $((i + 1))
            return
        elif [[ ${words[i]} == -?* ]]; then
            option=${long[${words[i]}]-${words[i]}}
            [[ -n ${placeholders[$option]-} ]] || option=''
        else
            operands=$((operands + 1))
        fi
    done
    [[ $split != true || -n $option ]] || option=$prev

    if [[ -n $option ]]; then
        _pmprof_value "$option" "${placeholders[$option]-}"
    elif [[ $cur == -* ]]; then
        _pmprof_offer_words "${names[@]}"
    else
        _pmprof_operand "$operands"
    fi
    __ltrim_colon_completions "$cur"
}

complete -F _pmprof pmprof-{once,daemon,diff,report,heap,collector}
