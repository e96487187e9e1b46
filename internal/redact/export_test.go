package redact

// ValuesOf gives the secrets that a Redactor has found, in each spelling.
func ValuesOf(r *Redactor) []string { return r.values }
