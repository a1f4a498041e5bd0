package replica

// Alive returns once no step of the Node is under way. One that is stuck keeps it waiting.
func (r *Replica) Alive() {
	r.mu.Lock()
	defer r.mu.Unlock()
}
