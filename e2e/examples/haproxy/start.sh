#!/bin/sh
# Starts haproxy as a cell's reverse proxy, with the defaults section in a file: ./start.sh sound.cfg
set -eu
PATH=$PATH:/usr/sbin
exec haproxy -db -f "$1" -f "$(dirname "$0")/proxy.cfg"
