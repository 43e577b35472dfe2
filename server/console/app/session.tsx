import { createContext, type VNode } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import { call, hasStatus, token, type ResultOf } from './api.js';
import { Banner, type Parent } from './parts/layout.js';
import { Failure, Loading } from './parts/states.js';
import { queries, useRead } from './reads.js';

type Caller = ResultOf<'whoami'>;

const Session = createContext<Caller>({ name: '', role: 'viewer', verified: false });

export function useCaller(): Caller {
  return useContext(Session);
}

/** Loading the page anew drops all that it has seen. */
export function signOut(): void {
  token.forget();
  location.reload();
}

/** Shows its children to someone with a role, and asks anyone else for a token. The URL stays as it is. */
export function SignedIn({ children }: Parent): VNode {
  const { data, error, refetch } = useRead('whoami', {});
  // While a first answer is asked for again, its error is gone. A half-typed token must outlast that.
  const lastError = useRef(error);
  if (error ?? data) lastError.current = error;
  const problem = lastError.current;
  if (hasStatus(problem, 401, 403)) return <SignIn refusal={token.get() ? problem?.message : undefined} />;
  if (data) return <Session.Provider value={data}>{children}</Session.Provider>;
  return <main class="sign-in">{problem ? <Failure error={problem} retry={refetch} /> : <Loading />}</main>;
}

function SignIn({ refusal }: { refusal?: string }): VNode {
  const [problem, setProblem] = useState(refusal);
  const field = useRef<HTMLInputElement>(null);

  async function signIn(): Promise<void> {
    const written = field.current?.value.trim().replace(/^bearer\s+/i, '') ?? '';
    if (!/^[\x21-\x7e]+$/.test(written)) throw new Error('a token is one word of ASCII characters');
    token.set(written);
    const caller = await call('whoami', {}).catch((error: unknown) => {
      token.forget();
      throw error;
    });
    queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'whoami' });
    queries.setQueryData(['whoami', {}], caller);
  }

  function onSubmit(event: Event): void {
    event.preventDefault();
    signIn().catch((error: Error) => setProblem(error.message));
  }

  return (
    <main class="sign-in">
      <form class="panel stack" onSubmit={onSubmit}>
        <h1 class="brand">
          <img src="/ui/icon.svg" width="18" height="18" alt="" />
          Sign in to Lazaret
        </h1>
        {problem && (
          <Banner tone="red" title="Not signed in:">
            {problem}
          </Banner>
        )}
        <label class="field">
          <span>Token</span>
          <input ref={field} type="password" autocomplete="off" required autofocus />
        </label>
        <p class="muted">Paste a static token, or the output of this command. It is kept only in this tab.</p>
        <p class="sent">kubectl create token ACCOUNT --audience lazaret</p>
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
