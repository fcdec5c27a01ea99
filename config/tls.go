package config

// TLS names the PEM files that the daemon serves HTTPS with, or is zero.
type TLS struct{ CertFile, KeyFile string }

var tlsKeys = []string{"cert_file", "key_file"}

func readTLS(s setting) TLS {
	if !s.given() {
		return TLS{}
	}
	keys := s.section(tlsKeys)
	return TLS{
		CertFile: keys.get("cert_file").required("a PEM file with the certificate and its chain").path(),
		KeyFile:  keys.get("key_file").required("a PEM file with the private key").path(),
	}
}
