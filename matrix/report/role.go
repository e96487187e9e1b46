package report

// Role is a place on the path that an event travels, from the store to the client.
type Role string

// The roles, from the bottom up.
const (
	RoleStore      Role = "store"
	RoleStoreProxy Role = "store-proxy"
	RoleAPIServer  Role = "apiserver"
	RoleAggregated Role = "aggregated"
	RoleFront      Role = "front"
	RoleClient     Role = "client"
)
