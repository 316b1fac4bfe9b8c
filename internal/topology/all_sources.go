package topology

// AllSources is Sources for every queue, by name. It reads the policies once.
func (s *Snapshot) AllSources() map[string]Sources {
	p := &pass{Planner: NewPlanner(), desired: &Desired{}, snapshot: s}
	p.indexPolicies()
	all := make(map[string]Sources, len(s.Queues))
	for name, queue := range s.Queues {
		all[name] = p.sources(queue)
	}
	return all
}
