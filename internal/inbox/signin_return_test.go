package inbox

import "testing"

func TestAReturnAddressStaysOnThisSite(t *testing.T) {
	for address, want := range map[string]string{
		"/console?tenant=a":                "/console?tenant=a",
		`/oauth/authorize?scope=a;b&s="c"`: "/oauth/authorize?scope=a%3Bb&s=%22c%22",
		"https://elsewhere.example/":       "",
		"//elsewhere.example/":             "",
		`/\elsewhere.example/`:             "",
		"/\t/elsewhere.example/":           "",
		"console":                          "",
	} {
		if got := localPath(address); got != want {
			t.Errorf("%q became %q, want %q", address, got, want)
		}
	}
}
