#!/bin/bash
# Installs PHP, and unpacks Debian 12's MediaWiki where the tests look for it.
# MediaWiki is unpacked, not installed: installing it would pull in a web server.
set -euo pipefail
home=${WIKIRECS_MEDIAWIKI:-${XDG_CACHE_HOME:-$HOME/.cache}/wikirecs/mediawiki}
as_root=$([ "$(id -u)" = 0 ] || echo sudo)

if ! php -r 'foreach (["pdo_sqlite", "intl", "mbstring", "xml"] as $e) extension_loaded($e) || exit(1);' 2>/dev/null; then
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    php-cli php-sqlite3 php-intl php-mbstring php-xml >/dev/null
fi
[ -f "$home/api.php" ] && exit

mkdir -p "$(dirname "$home")"
work=$(mktemp -d "$home.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
download() { apt-get download -qq mediawiki mediawiki-classes; }
download || { $as_root apt-get update -qq && download; }
for package in *.deb; do dpkg-deb -x "$package" .; done
cd usr/share/mediawiki
# Debian's links and its default paths lead outside this folder.
find . -maxdepth 1 -type l -delete
mkdir -p extensions images
echo '<?php' > includes/PlatformSettings.php
mv -T "$work/usr/share/mediawiki" "$home"
