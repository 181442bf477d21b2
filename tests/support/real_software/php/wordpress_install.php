<?php
// Makes the blog's tables and its administrator.

const WP_INSTALLING = true;

require getenv('SITE_FOLDER') . '/wordpress/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

wp_install(
    blog_title: 'Harbour Log',
    user_name: getenv('SITE_ADMINISTRATOR'),
    user_email: 'keeper@harbour.test',
    is_public: true,
    user_password: getenv('SITE_PASSWORD'),
);

// Set before the content's script starts, since WordPress derives its URL rules while it loads.
update_option('permalink_structure', '/%postname%/');
