package postgres

import (
	"context"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"
)

// pools keeps the connections of each credential apart, so that none outlives its role.
type pools struct {
	endpoint *pgxpool.Config

	mu   sync.Mutex
	open map[string]*pgxpool.Pool
}

func newPools(endpoint *pgxpool.Config) *pools {
	return &pools{endpoint: endpoint, open: map[string]*pgxpool.Pool{}}
}

func (p *pools) of(credential string) (_ *pgxpool.Pool, err error) {
	user, password, found := strings.Cut(credential, ":")
	if !found || user == "" {
		return nil, badCredential("the component needs a credential of the form user:password")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open[credential] == nil {
		config := p.endpoint.Copy()
		config.ConnConfig.User, config.ConnConfig.Password = user, password
		pool, err := pgxpool.NewWithConfig(context.Background(), config)
		if err != nil {
			return nil, err
		}
		p.open[credential] = pool
	}
	return p.open[credential], nil
}

func (p *pools) retire(credential string) {
	p.mu.Lock()
	pool := p.open[credential]
	delete(p.open, credential)
	p.mu.Unlock()
	if pool != nil {
		pool.Close()
	}
}

func (p *pools) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pool := range p.open {
		pool.Close()
	}
	clear(p.open)
	return nil
}
