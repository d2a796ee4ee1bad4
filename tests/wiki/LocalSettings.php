<?php
// Each wiki is a folder with a copy of this file and of the database.
$wgSitename = 'TestWiki';
$wgServer = 'http://' . ( $_SERVER['HTTP_HOST'] ?? '127.0.0.1' );
$wgScriptPath = '';
$wgSecretKey = 'loopback-only';
$wgDBtype = 'sqlite';
$wgDBname = 'wiki';
$wgSQLiteDataDir = __DIR__;
$wgCacheDirectory = __DIR__ . '/cache';
$wgMainCacheType = $wgMessageCacheType = $wgParserCacheType = $wgMainStash = CACHE_NONE;
$wgSessionCacheType = 'hash';
$wgPingback = $wgEnableEmail = false;
$wgJobRunRate = 0;

// As on English Wikipedia.
$wgMiserMode = true;
$wgUseRCPatrol = false;
// `Wiki.show_until` prunes recent changes, so that tests can choose the date.
$wgRCMaxAge = 1000 * 86400;

// Stands in for an account with high limits, since this wiki has no OAuth.
if ( ( $_SERVER['HTTP_AUTHORIZATION'] ?? '' ) !== '' ) {
	$wgGroupPermissions['*']['apihighlimits'] = true;
}
