package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// loginFile is named after the whole address, so that a token goes to no other host, port or scheme.
func (c connection) loginFile() (string, error) {
	folder, err := os.UserConfigDir()
	hash := sha256.Sum256([]byte(strings.TrimRight(c.gateAddress(), "/")))
	return filepath.Join(folder, "interlock", fmt.Sprintf("%x.token", hash[:16])), err
}

func (c connection) saveLogin(token string) error {
	path, err := c.loginFile()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "new") // only its owner can read it
	if err != nil {
		return err
	}
	_, err = file.WriteString(token + "\n")
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

// savedLogin returns "" if there is none for this gate.
func (c connection) savedLogin() (string, error) {
	path, err := c.loginFile()
	if err != nil {
		return "", nil //nolint:nilerr // with no home folder, nothing was saved
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0:
		return "", fmt.Errorf("others can read %s; run interlock logout, and sign in again", path)
	}
	text, err := os.ReadFile(path) //nolint:gosec // the user's own folder
	return string(text), err
}
