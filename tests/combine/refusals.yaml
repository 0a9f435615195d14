# Why a drawn scenario may be refused: parts of messages, by the kind of reason. That two features
# are not built to work together is none.

it does not fit:
  - does not fit
  - cannot hold a request
  - less than one block
  - of one block; give a unit
  - the fewest workers that the planner may keep
  - is too small for any block to hold a state
  - every play ends as it starts
  - that there are, so nothing would be routed

the model cannot be split so:
  - cannot run at
  - cannot run with
  - the vision tower cannot be split

the model or the engine has no such part:
  - the model has no
  - has no vision tower
  - has no min_pixels or max_pixels
  - one side of an image may be at most
  - is one of SGLang's
  - is SGLang's
  - without the recurrent state that goes with it
  - needs kv_cache.state_cache

a key has nothing to act on:
  - would have no effect
  - has nothing happen to it
  - applies only to a slowdown
  - blocks reach storage through the host
  - to pull from
  - needs a trace of agents
  - needs an agentic_snapshot
  - but no request has a deadline
  - needs queue_policy edf
  - but the deployment has no such pool

two keys disagree, or say one thing twice:
  - needs exactly one of
  - give one of them
  - give bytes_per_request or a format
  - write two faults
  - with this phase
  - disagrees with the draft length
  - drafts of a round
  - drafts; give one for each
  - is shared with prefill
  - must divide the block size
  - must be the engine's
  - as is an earlier one
  - repeats
  - has a min above its max
  - but the length beside it is
  - leaves out its mean
  - more than the
  - min is above max
  - is above max_pixels
  - list them in order of time
  - must be from 0 to
  - must be shorter than
  - must be at most max_num_fpm_samples
  - needs an entry for each lane
  - must be at least the number of lanes
  - must be trace_timestamps or concurrency for a trace
  - is trace_timestamps, which needs a trace source

a key that it needs is missing:
  - is required
  - need each other
  - needs numbers for kv_cache.block_size
  - needs bytes_per_request and kv_cache.bytes_per_token
  - needs num_speculative_tokens
  - needs draft_model_path
  - of type uniform needs a max
  - needs prefix_groups
  - needs traffic.load.agentic_lanes
  - together, or neither
  - the planner needs one of them
  - whose throughput scaling needs
  - a class of the traffic; add it
  - which router.policy_classes lacks
  - as the last factor holds

a file lacks what is asked of it:
  - has no measurement of this traffic
  - there are no operator tables for
  - every row is bad
  - measure again, or remove it
  - asks for the trace's times, but it has none
  - the trace has no play with
  - t_star_ms is
  - leaves such rows out
  - or turn strict_provenance
  - no measurement times
  - but the content is that of
  - the trace's block size is
