#!/bin/sh
# Starts haproxy as a cell's front, with the defaults of a file: ./start.sh sound.cfg
set -eu
PATH=$PATH:/usr/sbin
exec haproxy -db -f "$1" -f "$(dirname "$0")/proxy.cfg"
