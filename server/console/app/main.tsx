import { QueryClientProvider } from '@tanstack/preact-query';
import { render, type VNode } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import { Link, Route, Router, Switch } from 'wouter-preact';
import './styles/base.css';
import './styles/shell.css';
import './styles/parts.css';
import './styles/map.css';
import './styles/timeline.css';
import { Frame } from './frame/frame.js';
import { Orders } from './orders/dialog.js';
import { View } from './parts/layout.js';
import { Empty, Failure } from './parts/states.js';
import { queries } from './reads.js';
import { SignedIn } from './session.js';
import { applyTheme } from './theme.js';
import { AuditView } from './views/audit.js';
import { FleetView } from './views/fleet.js';
import { IncidentsView, IncidentView } from './views/incidents.js';
import { LimitsView } from './views/limits.js';
import { MaintenancesView, MaintenanceView } from './views/maintenances.js';
import { NodeView } from './views/node.js';
import { NodesView } from './views/nodes.js';
import { ReportView } from './views/report.js';

function Views(): VNode {
  // As after an upgrade, when an old page meets new answers. A page that froze would look as if nothing happened.
  const [error] = useErrorBoundary() as [Error | undefined, unknown];
  if (error) return <Failure error={error} retry={() => location.reload()} />;
  return (
    <Switch>
      <Route path="/" component={FleetView} />
      <Route path="/nodes" component={NodesView} />
      <Route path="/nodes/:node">{({ node }) => <NodeView key={node} node={node} />}</Route>
      <Route path="/limits" component={LimitsView} />
      <Route path="/incidents" component={IncidentsView} />
      <Route path="/incidents/:name">{({ name }) => <IncidentView name={name} />}</Route>
      <Route path="/maintenances" component={MaintenancesView} />
      <Route path="/maintenances/:name">{({ name }) => <MaintenanceView name={name} />}</Route>
      <Route path="/report" component={ReportView} />
      <Route path="/audit" component={AuditView} />
      <Route>
        <View title="Not found" quiet>
          <Empty title="There is no such page">
            <Link href="/">Go to the fleet</Link>
          </Empty>
        </View>
      </Route>
    </Switch>
  );
}

applyTheme();
render(
  <QueryClientProvider client={queries}>
    <Router base="/ui">
      <SignedIn>
        <Orders>
          <Frame>
            <Views />
          </Frame>
        </Orders>
      </SignedIn>
    </Router>
  </QueryClientProvider>,
  document.getElementById('app') ?? document.body,
);
