<?php
// The blog's wp-config.php.

define('DB_HOST', 'localhost:' . getenv('SITE_FOLDER') . '/mariadb.sock');
define('DB_NAME', 'blog');
define('DB_USER', 'blog');
define('DB_PASSWORD', '');
define('DB_CHARSET', 'utf8mb4');
$table_prefix = 'wp_';

define('WP_SITEURL', 'http://' . getenv('SITE_HOST'));
define('WP_HOME', WP_SITEURL);
define('WP_DEFAULT_THEME', 'twentytwentyone');

// Scheduled work would change the tables during a crawl.
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);

// WordPress expects a request, and the set-up scripts have none.
$_SERVER['HTTP_HOST'] ??= getenv('SITE_HOST');

require_once ABSPATH . 'wp-settings.php';
