"use client";

import { useEffect, useState } from "react";
import { telemetry } from "../telemetry";

export default function Page() {
  const [spent, setSpent] = useState(0);
  telemetry.record("signup", "opened"); // during a render, and so on the server too
  useEffect(() => {
    telemetry.record("signup", "joined");
    void telemetry.budget().then((budget) => setSpent(budget.spent));
  }, []);
  return <p>{`spent ${spent}`}</p>;
}
