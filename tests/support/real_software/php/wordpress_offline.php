<?php
// A plug-in that is always active. It keeps WordPress, and the browsers of its readers, from other hosts.

function refuse_outgoing_request(): WP_Error
{
    return new WP_Error('http_request_failed', 'This test site makes no requests.');
}

add_filter('pre_http_request', 'refuse_outgoing_request');
add_filter('pre_wp_mail', '__return_false');

// Avatars come from gravatar.com, and emoji from s.w.org.
add_filter('pre_option_show_avatars', '__return_zero');
add_filter('emoji_url', '__return_empty_string');
add_filter('emoji_svg_url', '__return_empty_string');

/** Two admin screens show images of those hosts whatever the settings, and `audit --resources` would ask for them. */
function name_own_host(string $html): string
{
    return preg_replace('~https?://(s\.w\.org|\w+\.gravatar\.com)/(?=images|avatar)~', WP_HOME . '/', $html);
}

if (is_admin()) {
    ob_start('name_own_host');
}

/** Stands in for wordpress.org, without which the screen that describes a plug-in answers 500. */
function describe_plugin($result, string $action, object $request)
{
    if ($action !== 'plugin_information') {
        return $result;
    }
    return (object) [
        'name' => $request->slug,
        'slug' => $request->slug,
        'version' => '1.0',
        'sections' => ['description' => 'A plug-in that is not installed.'],
    ];
}

add_filter('plugins_api', 'describe_plugin', accepted_args: 3);

// PHP's own function is turned off, and Site Health calls it. To return the name means "not found".
function gethostbyname(string $name): string
{
    return $name;
}
