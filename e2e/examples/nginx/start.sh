#!/bin/sh
# Starts nginx as a cell's reverse proxy, with the proxy settings in a file: ./start.sh sound.conf
set -eu
settings=$(realpath "$1")
PATH=$PATH:/usr/sbin

# nginx does not expand environment variables, so the shell does. Paths are relative to the -p below.
cat > "$WATCHMATRIX_LOG_DIR/nginx.conf" <<END
daemon off;
# If root started nginx, its workers would run as a user who cannot reach the log folder.
master_process off;
pid nginx.pid;
error_log stderr warn;
events {}
http {
    access_log access.log;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {
        listen $WATCHMATRIX_LISTEN ssl;
        ssl_certificate "$WATCHMATRIX_TLS_CERT";
        ssl_certificate_key "$WATCHMATRIX_TLS_KEY";
        location / {
            proxy_pass https://$WATCHMATRIX_UPSTREAM;
            proxy_ssl_verify on;
            proxy_ssl_name localhost;
            proxy_ssl_trusted_certificate "$WATCHMATRIX_CA";
            include "$settings";
        }
    }
}
END
exec nginx -e stderr -p "$WATCHMATRIX_LOG_DIR" -c nginx.conf
