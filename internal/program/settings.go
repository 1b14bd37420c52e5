package program

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/alecthomas/kong"
)

// A secret is a plain string with the tag secret:"", which its command checks
// itself: kong would quote a bad value, and does not name a missing variable.

// forgetEmptyVariables keeps an empty variable from overriding a default.
func forgetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SECKILL_") && value == "" {
			_ = os.Unsetenv(name)
		}
	}
}

// secretFromFile reads NAME_FILE, less the newline or byte order mark that an editor adds.
func secretFromFile(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !flag.Tag.Has("secret") {
		return nil, nil
	}
	name := flag.Envs[0]
	path := os.Getenv(name + "_FILE")
	if path == "" {
		return nil, nil
	}
	if os.Getenv(name) != "" {
		return nil, fmt.Errorf("set %s or %[1]s_FILE, not both", name)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s_FILE: %w", name, err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF")), nil
}

// Setting names the variable, less its SECKILL_, that err is about.
func Setting(name string, err error) error {
	if err == nil {
		return nil
	}
	return Usage(fmt.Errorf("SECKILL_%s %w", name, err))
}

// Required refuses a setting that is empty.
func Required(name, value string) error {
	if value != "" {
		return nil
	}
	return Setting(name, fmt.Errorf("is not set (or pass --%s)", strings.ToLower(strings.ReplaceAll(name, "_", "-"))))
}

// Listen listens on the address that a setting gives.
func Listen(name, address string) (net.Listener, error) {
	if _, err := net.ResolveTCPAddr("tcp", address); err != nil {
		return nil, Setting(name, fmt.Errorf("must be host:port: %w", err))
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: free it, or set SECKILL_%s to another address", err, name)
	}
	return listener, nil
}

// HTTPURL refuses a setting that is no http or https URL. It does not quote it.
func HTTPURL(name, address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return Setting(name, errors.New("must be a URL that starts with http:// or https://"))
	}
	return nil
}
