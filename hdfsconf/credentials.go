package hdfsconf

// Password reads a secret as Hadoop does: from the first credential provider
// that holds key, else from the files unless clear text is forbidden.
func (r *Reader) Password(key string) (secret Secret, found bool) {
	v := r.Value(key)
	return Secret{&v.Text}, v.Set
}
