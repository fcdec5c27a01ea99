package discordsim

import (
	"cmp"
	"fmt"
	"maps"
	"time"
)

// shard is a session's ID and count, as in Identify.
type shard [2]int

func (sh shard) isValid() bool       { return sh[0] >= 0 && sh[0] < sh[1] }
func (sh shard) holds(g *Guild) bool { return g.shardOf(sh[1]) == sh[0] }

func (s *Server) guildsOn(sh shard) (guilds []*Guild) {
	for _, g := range s.joined() {
		if sh.holds(g) {
			guilds = append(guilds, g)
		}
	}
	return guilds
}

// recommendedShards leaves room to grow, as Discord does: a shard for each 1000 guilds, of 2500.
func (s *Server) recommendedShards() int {
	each := max(s.opts.MaxGuildsPerShard*2/5, 1)
	return cmp.Or(s.opts.Shards, max((len(s.joined())+each-1)/each, 1))
}

// RecommendShards changes Options.Shards.
func (s *Server) RecommendShards(count int) {
	defer s.write()()
	s.opts.Shards = count
}

// countGuild ends the sessions that a guild's joining takes past their limit.
func (s *Server) countGuild(g *Guild, change int) {
	for _, se := range s.gateway.sessions {
		if !se.shard.holds(g) {
			continue
		}
		if se.guilds += change; se.guilds <= s.opts.MaxGuildsPerShard {
			continue
		}
		if delete(s.gateway.sessions, se.id); se.conn != nil {
			s.closeConn(se.conn, closeTooManyGuilds)
		}
	}
}

// isPaced allows one Identify in 5 seconds to each of MaxConcurrency keys.
func (s *Server) isPaced(sh shard) bool {
	paced := s.bucket(fmt.Sprint("identify ", sh[0]%s.opts.MaxConcurrency), 1, 5*time.Second).take()
	if !paced {
		s.gateway.stats.Unpaced++
	}
	return paced || !s.opts.RealisticRateLimits
}

// Shards counts the connections that have a session, for each pair of shard and count.
func (s *Server) Shards() map[[2]int]int {
	defer s.read()()
	connected := map[[2]int]int{}
	for c := range s.gateway.conns {
		if c.session != nil && !c.silent {
			connected[c.session.shard]++
		}
	}
	return connected
}

// SetShardReachable is SetReachable for one shard, whose Identify then gets close code 4000.
func (s *Server) SetShardReachable(id int, reachable bool) {
	defer s.write()()
	if s.gateway.down[id] = !reachable; reachable {
		return
	}
	for c := range s.gateway.conns {
		if c.session != nil && c.session.shard[0] == id {
			c.cut()
		}
	}
	maps.DeleteFunc(s.gateway.sessions, func(_ string, se *session) bool { return se.shard[0] == id })
}
