package plaintext

import "fmt"

// Count gives "1 thread" or "2 threads".
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}
