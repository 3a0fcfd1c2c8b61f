// Package version names this release.
package version

// Number is shown by --version and written into the plugin's manifest. A release's tag is "v" + Number.
const Number = "1.0.0"
