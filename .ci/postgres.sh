# shellcheck shell=bash
# `start_postgres` runs a private PostgreSQL until the calling shell exits, and sets BASELINE_BOT_TEST_POSTGRES.

newest_postgres() {
    { compgen -G "/usr/lib/postgresql/*/bin/initdb" || true; } | sort -V | tail -n 1
}

install_postgres() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo --non-interactive)
    if ! "${sudo[@]}" true 2>/dev/null; then
        echo "Debian's packages need root, so PostgreSQL comes from conda-forge."
        micromamba create --quiet --yes --prefix "$postgres_home/programs" --channel conda-forge postgresql
        postgres_bin=$postgres_home/programs/bin
        return
    fi
    local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --yes --quiet=2 --no-install-recommends)
    "${apt[@]}" update
    "${apt[@]}" install postgresql
    postgres_bin=$(dirname "$(newest_postgres)")
}

# PostgreSQL refuses to run as root.
as_owner() {
    if ((EUID == 0)); then
        (cd / && runuser --user nobody -- "$@")
    else
        "$@"
    fi
}

stop_postgres() {
    if [[ -f $postgres_home/data/postmaster.pid ]]; then
        as_owner "$postgres_bin/pg_ctl" stop --silent --mode immediate --pgdata "$postgres_home/data" || true
    fi
    rm -rf "$postgres_home"
}

start_postgres() {
    local initdb port password
    # Not TMPDIR, which `nobody` may be unable to enter.
    postgres_home=$(mktemp -d /tmp/baseline-bot-postgres.XXXXXX)
    trap stop_postgres EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM

    initdb=$(newest_postgres)
    if [[ $initdb ]]; then postgres_bin=$(dirname "$initdb"); else install_postgres; fi

    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    password=$(python3 -c 'import secrets; print(secrets.token_hex(16))')
    echo "$password" >"$postgres_home/password"
    ((EUID != 0)) || chown -R nobody "$postgres_home"

    as_owner "$postgres_bin/initdb" --pgdata "$postgres_home/data" --no-sync --encoding UTF8 --no-locale \
        --username postgres --auth scram-sha-256 --pwfile "$postgres_home/password" >/dev/null
    as_owner "$postgres_bin/pg_ctl" start --silent --wait --pgdata "$postgres_home/data" \
        --log "$postgres_home/log" \
        -o "-h 127.0.0.1 -p $port -k $postgres_home -c fsync=off -c max_connections=400" ||
        { cat "$postgres_home/log" >&2; return 1; }
    export BASELINE_BOT_TEST_POSTGRES=postgresql://postgres:$password@127.0.0.1:$port/postgres
}
