"""Running a page's scripts in Chromium. The browser reaches no network: sitecomb makes each of its requests."""
